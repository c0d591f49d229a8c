#include "checkpoint/format/schemes/scheme.h"

#include <numeric>

namespace winnow {

// Integers are packed into whole 32-bit words. Only FP8 may end in a part of a block.
int64_t Scheme::RequiredMultiple() const {
  if (numbers == kFp8) return block_rows == 1 ? std::max<int64_t>(block_columns, 1) : 1;
  return std::lcm<int64_t>(std::max<int64_t>(block_columns, 1), 32 / std::gcd(bits, 32));
}

int64_t Scheme::BytesOf(int64_t rows, int64_t columns) const {
  const auto count = [](int64_t size, int64_t side) {
    return side == 0 ? 1 : (size + side - 1) / side;
  };
  const int64_t blocks = count(rows, block_rows) * count(columns, block_columns);
  return (rows * columns + (has_zero_points ? blocks : 0)) * bits / 8 + blocks * scale_bytes +
         (has_group_index ? 4 * columns : 0);
}

}  // namespace winnow
