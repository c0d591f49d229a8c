#include "cuda/routing.h"

#include <algorithm>
#include <numeric>

#include "tests/support/kernel_arrays.h"

namespace winnow::cuda {
namespace {

template <typename Logit>
Logit Stored(double value) {
  if constexpr (std::is_same_v<Logit, double>) {
    return value;
  } else {
    return Narrow<Logit>(static_cast<float>(value));
  }
}

// `values` is [tokens, slots], and is first rounded to Logit.
template <typename Logit>
void CheckChoice(std::vector<double> values, int slots, int k, bool renormalize) {
  SCOPED_TRACE(testing::Message() << k << " of " << slots << ", renormalize " << renormalize);
  const int64_t tokens = std::ssize(values) / slots;
  std::vector<Logit> logits(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    logits[i] = Stored<Logit>(values[i]);
    values[i] = ChooseKernel<Logit>::Value(logits[i]);
  }
  std::vector<int64_t> slot_experts(slots);
  for (int slot = 0; slot < slots; ++slot) slot_experts[slot] = (slots - slot) / 2;

  for (const HostLauncher launcher : kBothOrders) {
    auto selected = UnwrittenArray<int64_t>(tokens * k);
    auto gates = UnwrittenArray<float>(tokens * k);
    auto chosen = UnwrittenArray<uint16_t>(tokens * k);
    LaunchOnHost(ChooseKernel<Logit>{logits.data(), slot_experts.data(), selected.data(),
                                     gates.data(), chosen.data(), tokens, slots, k, renormalize},
                 launcher);
    for (int64_t token = 0; token < tokens; ++token) {
      const double* row = &values[token * slots];
      std::vector<int> order(slots);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
        return row[a] > row[b] || (std::isnan(row[a]) && !std::isnan(row[b]));
      });
      const auto weight = [&](int rank) { return std::exp(row[order[rank]] - row[order[0]]); };
      double sum = 0;
      for (int rank = 0; rank < (renormalize ? k : slots); ++rank) sum += weight(rank);
      for (int rank = 0; rank < k; ++rank) {
        const int64_t at = token * k + rank;
        ASSERT_EQ(selected[at], order[rank]) << at;
        ASSERT_EQ(chosen[at], slot_experts[order[rank]]) << at;
        ASSERT_TRUE(std::isnan(sum) ? testing::AssertionResult(std::isnan(gates[at]))
                                    : IsClose(gates[at], weight(rank) / sum, 1))
            << at;
      }
    }
  }
}

template <typename Logit>
class Choose : public testing::Test {};
using LogitTypes = testing::Types<double, Bfloat16, Float16>;
TYPED_TEST_SUITE(Choose, LogitTypes);

TYPED_TEST(Choose, MatchesAStableSortAndFloat64) {
  for (const auto [tokens, slots, k] :
       {std::array{1, 1, 1}, {5, 7, 3}, {6, 128, 8}, {2, 35, 35}, {1, 1031, 4}}) {
    const auto random = RandomArray<float>(tokens * slots, slots, 3);
    for (const bool renormalize : {false, true}) {
      CheckChoice<TypeParam>({random.begin(), random.end()}, slots, k, renormalize);
    }
  }
}

TYPED_TEST(Choose, GivesTiesToTheLowerSlot) {
  std::vector<double> values(2 * 70);
  for (int i = 0; i < 70; ++i) {
    values[i] = i % 3;
    values[70 + i] = i % 2 == 0 ? -0.0 : 0.0;
  }
  CheckChoice<TypeParam>(values, 70, 30, /*renormalize=*/false);
}

TYPED_TEST(Choose, TakesDistinctSlotsWhenLogitsAreNotFinite) {
  constexpr double kInf = INFINITY;
  for (const bool renormalize : {false, true}) {
    CheckChoice<TypeParam>({NAN,   NAN,   NAN,   NAN,    //
                            1,     -NAN,  kInf,  NAN,    //
                            -kInf, -kInf, -kInf, -kInf,  //
                            -kInf, 2,     -kInf, -1,     //
                            0,     kInf,  1,     kInf},
                           4, 3, renormalize);
  }
}

TEST(ChooseInFloat64, SeesDifferencesThatFloat32DoesNot) {
  CheckChoice<double>({1, 1 + 1e-12, -1, -1 + 1e-12}, 4, 3, /*renormalize=*/true);
}

// Expert 1 gets no choices.
void CheckSort(int64_t tokens, int k, int experts) {
  SCOPED_TRACE(testing::Message() << tokens << " x " << k << " over " << experts);
  const int64_t choices = tokens * k;
  std::minstd_rand random(choices);
  std::vector<uint16_t> chosen(choices);
  std::vector<int32_t> expected_ends(experts);
  for (uint16_t& expert : chosen) {
    expert = random() % experts;
    if (expert == 1) expert = 0;
    ++expected_ends[expert];
  }
  std::partial_sum(expected_ends.begin(), expected_ends.end(), expected_ends.begin());
  std::vector<int> order(choices);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return chosen[a] < chosen[b]; });

  for (const HostLauncher launcher : kBothOrders) {
    auto rows = UnwrittenArray<int64_t>(choices);
    auto sources = UnwrittenArray<int64_t>(choices);
    auto ends = UnwrittenArray<int32_t>(experts);
    LaunchOnHost(
        SortKernel{chosen.data(), rows.data(), sources.data(), ends.data(), choices, experts, k},
        launcher);
    ASSERT_EQ(ends, expected_ends);
    for (int64_t row = 0; row < choices; ++row) {
      ASSERT_EQ(rows[order[row]], row);
      ASSERT_EQ(sources[row], order[row] / k);
    }
  }
}

TEST(SortKernel, MatchesAStableSort) {
  CheckSort(0, 2, 3);
  CheckSort(1, 1, 1);
  CheckSort(1, 8, 128);
  CheckSort(87, 3, 5);
  CheckSort(512, 8, 3);
  CheckSort(3001, 3, 7);
}

}  // namespace
}  // namespace winnow::cuda
