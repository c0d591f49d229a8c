// Sums across the lanes of a warp, beyond WarpSum(). All 32 lanes call each together.
#pragma once

#include "cuda/kernel.h"

namespace winnow::cuda {

// The sum of this lane's value and those of the lanes below it.
template <typename Thread>
WINNOW_DEVICE int RunningSum(Thread& thread, int value) {
  WINNOW_UNROLL
  for (int step = 1; step < kWarp; step *= 2) {
    const int below = thread.Shuffle(value, (thread.lane() - step) & (kWarp - 1));
    if (thread.lane() >= step) value += below;
  }
  return value;
}

// Sums a matrix over groups of kRows lanes that lie kStride apart. The r-th lane of a group ends
// with row r of the sum in values[0]. That takes under one shuffle an element, where giving every
// lane every sum takes log(kRows).
template <int kStride, int kRows, int kColumns, typename Thread>
WINNOW_DEVICE void SumAndShare(Thread& thread, float (*values)[kColumns]) {
  if constexpr (kRows > 1) {
    constexpr int kHalf = kRows / 2;
    const bool upper = (thread.lane() & kHalf * kStride) != 0;
    WINNOW_UNROLL
    for (int row = 0; row < kHalf; ++row) {
      WINNOW_UNROLL
      for (int i = 0; i < kColumns; ++i) {
        const float low = values[row][i];
        const float high = values[row + kHalf][i];
        values[row][i] =
            (upper ? high : low) + thread.ShuffleXor(upper ? low : high, kHalf * kStride);
      }
    }
    SumAndShare<kStride, kHalf>(thread, values);
  }
}

}  // namespace winnow::cuda
