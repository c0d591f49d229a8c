// Matrices of float8_e4m3fn codes, each of which is multiplied by the scale of its block.
#pragma once

#include <array>

#include "ops/tensor.h"

namespace winnow {

inline constexpr double kLargestFp8 = 448;

// The size of a block of a matrix that shares one scale. Blocks at the last rows and columns may be
// smaller.
struct Fp8Block {
  int64_t rows;
  int64_t columns;

  // Returns how many blocks cover a matrix of this size: {down, across}.
  std::array<int64_t, 2> GridOver(int64_t all_rows, int64_t all_columns) const {
    return {(all_rows + rows - 1) / rows, (all_columns + columns - 1) / columns};
  }
};

// Returns the float32 matrix that `codes` stand for. `scales` has one value for each block, in any
// shape and floating-point type.
Tensor DecodeFp8(const Tensor& codes, const Tensor& scales, Fp8Block block);
// Returns the codes that come nearest to `weight` under these scales.
Tensor EncodeFp8(const Tensor& weight, const Tensor& scales, Fp8Block block);
// Returns a float32 matrix with the smallest scale for each block under which the block does not
// overflow. With `power_of_two`, each scale is rounded up to a power of two.
Tensor Fp8Scales(const Tensor& weight, Fp8Block block, bool power_of_two);

}  // namespace winnow
