// The forms of ops/score.h for a runtime with gpu_kernels(). The products are rounded to the
// runtime's type, and all that follows is float32, summed in a fixed order.
#pragma once

#include "ops/score.h"

namespace winnow::gpu {

// Takes up to 132 MiB in a 16-bit type.
TokenScores ScoreTokens(const Tensor& hidden, const Head& head, const Tensor& targets,
                        const Runtime& runtime);

// Takes up to 896 MiB, and up to an eighth of the runtime's memory.
TokenComparison CompareTokens(const Tensor& reference_hidden, const Head& reference_head,
                              const Tensor& hidden, const Head& head, const Tensor& targets,
                              const Runtime& runtime);

}  // namespace winnow::gpu
