// The CPU's matrix product, on one thread. Highway picks its instruction set at run time.
#pragma once

#include <cstdint>
#include <vector>

namespace winnow::cpu {

enum class WeightType { kFloat32, kBfloat16, kFloat16 };

struct Weights {
  const void* data;  // [columns, width], in the stored type
  WeightType type;
  int64_t columns;
};

// Multiplies rows of float32 by weights that it widens itself: in registers for a few rows, and a
// panel at a time for many. Both sum in the same order, so an element's value depends on nothing
// but its own row and column. It keeps its buffers from one use to the next.
class Multiplier {
 public:
  // Takes a copy of the rows x[sources[i]], or of the first `rows` if `sources` is null.
  void Load(const float* x, const int64_t* sources, int64_t rows, int64_t width);
  // out [rows, out_stride] = the loaded rows * weights'.
  void Multiply(const Weights& weights, float* out, int64_t out_stride);

 private:
  int64_t rows_ = 0;
  int64_t width_ = 0;
  std::vector<float> packed_;
  std::vector<float> panel_;
};

}  // namespace winnow::cpu
