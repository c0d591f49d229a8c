#include "merging/assignment.h"

#include <algorithm>
#include <numeric>

#include <gtest/gtest.h>

#include "io/random.h"

namespace winnow {
namespace {

TEST(BestAssignment, EqualsEnumerationWithAndWithoutTies) {
  for (int trial = 0; trial < 300; ++trial) {
    const int64_t size = 1 + trial % 6;
    const int levels = trial < 150 ? 3 : 1000;
    std::vector<double> gains(size * size);
    for (size_t i = 0; i < gains.size(); ++i) {
      gains[i] = static_cast<int>(UniformDraw(trial, 0, i) * levels) - 1;
    }
    const auto total = [&](const std::vector<int64_t>& columns) {
      double sum = 0;
      for (int64_t row = 0; row < size; ++row) sum += gains[row * size + columns[row]];
      return sum;
    };
    std::vector<int64_t> columns(size);
    std::iota(columns.begin(), columns.end(), 0);
    const std::vector<int64_t> found = BestAssignment(gains, size);
    ASSERT_TRUE(std::is_permutation(found.begin(), found.end(), columns.begin(), columns.end()));
    double best = total(columns);
    while (std::next_permutation(columns.begin(), columns.end())) {
      best = std::max(best, total(columns));
    }
    ASSERT_EQ(total(found), best) << "trial " << trial;
  }
}

}  // namespace
}  // namespace winnow
