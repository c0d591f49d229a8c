// Single-threaded CPU kernels on raw pointers. Highway picks their instruction set at run time.
#pragma once

#include <cstdint>

#include "cuda/softmax_state.h"

namespace winnow::cpu {

// The softmax state of scale * logits[0..count), which are columns from `first_column` on.
// `count` and `scale` are positive.
SoftmaxState ScanLogits(const float* logits, int64_t count, int64_t first_column, float scale);

}  // namespace winnow::cpu
