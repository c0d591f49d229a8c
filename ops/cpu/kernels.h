// Single-threaded CPU kernels on raw pointers. Highway picks their instruction set at run time.
#pragma once

#include <cstdint>

#include "cuda/softmax_state.h"

namespace winnow::cpu {

enum class WeightType { kFloat32, kBfloat16, kFloat16 };

// out = x * weights', in float32. The weights stay in their stored type and are widened in
// registers. An element's value does not depend on the other rows and columns of the call.
struct Product {
  const float* x;       // [rows, width]
  const void* weights;  // [columns, width]
  WeightType type;
  float* out;  // [rows, out_stride]
  int64_t rows;
  int64_t columns;
  int64_t width;
  int64_t out_stride;
};
void Multiply(const Product& product);

// The softmax state of scale * logits[0..count), which are columns from `first_column` on.
// `count` and `scale` are positive.
SoftmaxState ScanLogits(const float* logits, int64_t count, int64_t first_column, float scale);

}  // namespace winnow::cpu
