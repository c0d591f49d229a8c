// One way of quantising a matrix, as a config describes it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "checkpoint/format/quantization.h"

namespace winnow {

struct Scheme {
  enum Numbers { kFp8, kMxfp4, kNvfp4, kIntegers };
  Numbers numbers = kIntegers;
  int bits = 4;
  // The size of the block that shares a scale. 0 stands for the whole matrix's.
  int64_t block_rows = 1;
  int64_t block_columns = 0;
  int scale_bytes = 2;
  bool power_of_two = false;     // whether the scales must be powers of two
  bool has_zero_points = false;  // whether each block stores one, of `bits` bits
  bool has_group_index = false;  // whether each column stores the number of its block, as an int32
  bool zeros_less_one = false;   // whether a zero point is stored less one, as in most GPTQ files

  // The modules that it applies to, and those among them that it leaves out. An entry is "re:" and
  // a regular expression, a pattern with "*", or consecutive parts of a dotted name. Only the
  // estimate of a size reads these lists.
  std::vector<std::string> targets = {"*"};
  std::vector<std::string> exempt;

  // Returns the number that the sides of a matrix must be multiples of.
  int64_t RequiredMultiple() const;
  // Returns the bytes of a matrix of this size, leaving out any single numbers.
  int64_t BytesOf(int64_t rows, int64_t columns) const;
};

using Schemes = std::span<const Scheme>;

// Returns the schemes that the config states. A module takes the first that applies to it.
inline Schemes SchemesOf(const Quantization& quantization) {
  return quantization.schemes ? Schemes(*quantization.schemes) : Schemes();
}

}  // namespace winnow
