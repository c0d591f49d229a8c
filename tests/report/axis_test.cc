#include "report/axis.h"

#include <cmath>
#include <random>

#include <gmock/gmock.h>

namespace winnow {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::Le;

std::vector<std::string> Labels(const PlotAxis& axis) {
  std::vector<std::string> labels;
  for (const AxisTick& tick : axis.ticks) {
    if (tick.label.empty()) continue;
    labels.push_back(tick.superscript.empty() ? tick.label : tick.label + "^" + tick.superscript);
  }
  return labels;
}

TEST(LogarithmicAxis, LabelsSuitTheRange) {
  EXPECT_THAT(Labels(LogarithmicAxis(1.2, 900)), ElementsAre("10^0", "10^1", "10^2", "10^3"));
  EXPECT_THAT(Labels(LogarithmicAxis(1.2, 25)), ElementsAre("1", "2", "5", "10", "20"));
  EXPECT_THAT(Labels(LogarithmicAxis(6, 12)), ElementsAre("6", "7", "8", "9", "10", "11", "12"));
}

TEST(LogarithmicAxis, AnyRangeHasReadableLabelsAndItsDecades) {
  std::mt19937 random(0);
  std::uniform_real_distribution<double> unit;
  for (int trial = 0; trial < 3000; ++trial) {
    const double low = trial % 3 == 0 ? trial % 7 : 12 * unit(random) - 2;
    const double high = low + (trial % 10 == 0 ? 0 : std::pow(10, 5.4 * unit(random) - 3));
    SCOPED_TRACE(testing::Message() << "decades " << low << " to " << high);
    const PlotAxis axis = LogarithmicAxis(std::pow(10, low), std::pow(10, high));
    ASSERT_LT(axis.low, low);
    ASSERT_GT(axis.high, high);
    ASSERT_THAT(Labels(axis).size(), AllOf(Ge(2), Le(12)));

    const double span = axis.high - axis.low;
    double last_label = axis.low - span;
    int grid_lines = 0;
    for (const AxisTick& tick : axis.ticks) {
      ASSERT_THAT(tick.at, AllOf(Ge(axis.low), Le(axis.high)));
      ASSERT_EQ(tick.grid, tick.at == std::round(tick.at));
      grid_lines += tick.grid;
      if (tick.label.empty()) continue;
      ASSERT_GT(tick.at - last_label, span / 24);  // a line of text in a plot of 290 pixels
      last_label = tick.at;
    }
    if (span <= 24) {
      ASSERT_EQ(grid_lines, std::floor(axis.high) - std::floor(axis.low));
    }
  }
}

}  // namespace
}  // namespace winnow
