#include "cuda/scalars.h"

#include <cmath>

#include <gtest/gtest.h>

namespace winnow::cuda {
namespace {

TEST(Widen, GivesEveryFloat16ItsValue) {
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const float found = Widen(Float16{static_cast<uint16_t>(bits)});
    if (exponent == 31 && fraction != 0) {
      ASSERT_TRUE(std::isnan(found));
      continue;
    }
    const double size = exponent == 31  ? INFINITY
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(found, bits >> 15 != 0 ? -size : size) << bits;
  }
}

// Takes every two neighbouring values, and the floats at and beside their midpoint.
template <typename T>
void ExpectNearestEven(uint16_t infinity) {
  for (const int sign : {0, 0x8000}) {
    for (int bits = sign; bits < sign + infinity; ++bits) {
      const auto value = [](int of) { return Widen(T{static_cast<uint16_t>(of)}); };
      const float low = value(bits);
      const float step =
          std::isinf(value(bits + 1)) ? low - value(bits - 1) : value(bits + 1) - low;
      const float middle = low + step / 2;
      ASSERT_EQ(Narrow<T>(low).bits, bits);
      ASSERT_EQ(Narrow<T>(std::nextafter(middle, low)).bits, bits);
      ASSERT_EQ(Narrow<T>(middle).bits, bits + bits % 2);
      ASSERT_EQ(Narrow<T>(std::nextafter(middle, 2 * middle)).bits, bits + 1);
    }
  }
  EXPECT_EQ(Narrow<T>(3.4e38F).bits, infinity);
  EXPECT_EQ(Narrow<T>(INFINITY).bits, infinity);
  EXPECT_TRUE(std::isnan(Rounded<T>(BitCast<float>(0x7F800001U))));
  EXPECT_TRUE(std::isnan(Rounded<T>(BitCast<float>(0xFFFFFFFFU))));
}

TEST(Narrow, RoundsToTheNearestEvenBfloat16) { ExpectNearestEven<Bfloat16>(0x7F80); }
TEST(Narrow, RoundsToTheNearestEvenFloat16) { ExpectNearestEven<Float16>(0x7C00); }

}  // namespace
}  // namespace winnow::cuda
