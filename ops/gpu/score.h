// The forms of ops/score.h for a runtime with gpu_kernels(). The products and all that follows are
// float32, summed in a fixed order.
#pragma once

#include "ops/score.h"

namespace winnow::gpu {

// Returns whether the runtime can run the kernel of cuda/score_fused.h. That kernel takes only
// hidden sizes that are multiples of 8.
bool HasFusedScore(const Runtime& runtime);

// The GPU's form of winnow::ScoreTokens(). It uses the fused kernel where it can, if `may_fuse` is
// true. Its workspace is up to 264 MiB, or when fused 80 bytes for each token of
// the vocabulary.
TokenScores ScoreTokens(const Tensor& hidden, const Head& head, const Tensor& targets,
                        bool may_fuse, const Runtime& runtime);

// The GPU's form of winnow::CompareTokens(), which fuses likewise. Its workspace is at most 896
// MiB, and at most an eighth of the runtime's memory.
TokenComparison CompareTokens(const Tensor& reference_hidden, const Head& reference_head,
                              const Tensor& hidden, const Head& head, const Tensor& targets,
                              bool may_fuse, const Runtime& runtime);

}  // namespace winnow::gpu
