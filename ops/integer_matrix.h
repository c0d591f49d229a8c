// Matrices of small unsigned integers, in which a group of columns shares a scale and a zero point
// in each row. AWQ, GPTQ and compressed-tensors differ only in how they pack these.
#pragma once

#include "ops/tensor.h"

namespace winnow {

// How the values of a row are quantised.
struct IntegerGrid {
  int bits;
  int64_t group_size;  // the columns in a group, of which the last may have fewer; 0 for all

  // Returns the code in the middle, which is the zero point of a symmetric quantisation.
  int middle() const { return 1 << (bits - 1); }
  int64_t GroupsIn(int64_t columns) const {
    return group_size == 0 ? 1 : (columns + group_size - 1) / group_size;
  }
  // Returns the number of int32 words that hold `count` codes.
  int64_t WordsFor(int64_t count) const { return (count * bits + 31) / 32; }
  // Returns the group of each column if neighbours form the groups, as int32 [columns].
  Tensor GroupsInOrder(int64_t columns, at::Device device = at::kCPU) const;
};

// An element's value is (code - zero point) * scale.
struct IntegerMatrix {
  IntegerGrid grid;
  Tensor codes;   // uint8 [rows, columns]
  Tensor scales;  // floating point [rows, groups]
  Tensor zeros;   // uint8 [rows, groups]
  Tensor groups;  // int32 [columns]: each column's group; undefined if they are in order
};

// Returns the first `count` codes in each row of `words`, int32 [rows, n], as uint8 [rows, count].
// A row is one stream of bits, which starts at the lowest bit of its first word.
Tensor UnpackCodes(const Tensor& words, int bits, int64_t count);
// The inverse of UnpackCodes(). Zeros fill up the last word of a row.
Tensor PackCodes(const Tensor& codes, int bits);

// Returns the float32 values of the matrix.
Tensor DecodeIntegers(const IntegerMatrix& matrix);

// The zero points that a format can store.
enum class ZeroPoints { kMiddle, kAny, kPositive };

// Quantises the CPU matrix `weight`, giving each value its nearest code. `groups` is as in
// IntegerMatrix, and must be a permutation of the groups in order.
IntegerMatrix EncodeIntegers(const Tensor& weight, IntegerGrid grid, const Tensor& groups,
                             at::ScalarType scale_type, ZeroPoints zero_points);

// Returns the CPU matrix with rows and columns of zeros added at its ends, up to this size.
IntegerMatrix PaddedIntegers(const IntegerMatrix& matrix, int64_t rows, int64_t columns);

}  // namespace winnow
