// Inputs, outputs and comparisons for kernels that run in the emulator. Arrays are of the exact
// size, for the sanitizer.
#pragma once

#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/emulator.h"

namespace winnow::cuda {

using StoredTypes = testing::Types<float, Bfloat16, Float16>;

// The greatest relative error of one rounding to T.
template <typename T>
inline constexpr double kRounding = std::is_same_v<T, Bfloat16>  ? 0x1p-8
                                    : std::is_same_v<T, Float16> ? 0x1p-11
                                                                 : 0x1p-24;

// Uniform in (-size, size).
template <typename T>
std::vector<T> RandomArray(int64_t count, int seed, float size = 1) {
  std::minstd_rand random(seed * 1'000'003 + 12'345);
  std::vector<T> array(count);
  for (T& value : array) value = Narrow<T>(size * (static_cast<float>(random()) * 0x1p-30F - 1));
  return array;
}

// NaN, or -1.
template <typename T>
std::vector<T> UnwrittenArray(int64_t count) {
  std::vector<T> array(count);
  if (count > 0) std::memset(array.data(), 0xFF, count * sizeof(T));
  return array;
}

template <typename T>
double Exact(T value) {
  return Widen(value);
}

template <typename T>
bool SameBits(const T* a, const T* b, int64_t count) {
  return std::memcmp(static_cast<const void*>(a), b, count * sizeof(T)) == 0;
}

// A float64 result, and the sum of the sizes of its terms, to which its error is proportional.
struct Expected {
  double value = 0;
  double size = 0;

  Expected& operator+=(double term) {
    value += term;
    size += std::abs(term);
    return *this;
  }
};

// Allows for so many roundings to T, for float16's subnormals, and for float32's arithmetic.
template <typename T>
testing::AssertionResult IsClose(T found, Expected expected, int roundings) {
  const double floor = std::is_same_v<T, Float16> ? roundings * 0x1p-24 : 0;
  const double limit = (roundings * kRounding<T> + 0x1p-20) * expected.size + floor;
  if (std::abs(Exact(found) - expected.value) <= limit) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << Exact(found) << " is not within " << limit << " of " << expected.value;
}

template <typename T>
testing::AssertionResult IsClose(T found, double expected, int roundings) {
  return IsClose(found, Expected{expected, std::abs(expected)}, roundings);
}

}  // namespace winnow::cuda
