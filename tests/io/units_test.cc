#include "io/units.h"

#include <gmock/gmock.h>

#include "tests/support/errors.h"

namespace winnow {
namespace {

TEST(Units, Sizes) {
  EXPECT_EQ(ParseBytes("20GiB"), int64_t{20} << 30);
  EXPECT_EQ(ParseBytes("1.5 gb"), 1'500'000'000);
  for (const char* text : {"20", "GiB", "-1GB", "0MB", "1e3GB", "1.2.3GB"}) {
    EXPECT_THAT(ErrorOf([&] { ParseBytes(text); }), testing::HasSubstr(text));
  }
  EXPECT_EQ(FormatBytes(17'600'000), "17.6 MB");
  EXPECT_EQ(FormatBytes(999'600), "1.00 MB");
}

TEST(Units, RatiosAndDurations) {
  EXPECT_EQ(ParseRatio("25%"), ParseRatio("0.25"));
  EXPECT_EQ(FormatDuration(59.6), "1m00s");
  EXPECT_EQ(FormatDuration(4'800), "1h20m");
}

}  // namespace
}  // namespace winnow
