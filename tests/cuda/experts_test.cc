#include "cuda/experts.h"

#include <algorithm>
#include <numeric>

#include "cuda/combine.h"
#include "cuda/grouped_product.h"
#include "tests/support/kernel_arrays.h"

namespace winnow::cuda {
namespace {

std::vector<int64_t> ShuffledRows(int64_t count) {
  std::vector<int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  std::shuffle(rows.begin(), rows.end(), std::minstd_rand(count));
  return rows;
}

template <typename T>
class ExpertKernels : public testing::Test {};
TYPED_TEST_SUITE(ExpertKernels, StoredTypes);

TYPED_TEST(ExpertKernels, SpreadCopiesEachTokenToItsRows) {
  using T = TypeParam;
  for (const auto [tokens, hidden, k] : {std::array{1, 1, 1}, {5, 299, 3}, {2, 2056, 8}}) {
    const auto x = RandomArray<T>(tokens * hidden, 1);
    const auto rows = ShuffledRows(tokens * k);
    for (const HostLauncher launcher : kBothOrders) {
      auto out = UnwrittenArray<T>(tokens * k * hidden);
      LaunchOnHost(SpreadKernel<T>{x.data(), rows.data(), out.data(), tokens, hidden, k}, launcher);
      for (int i = 0; i < tokens * k; ++i) {
        ASSERT_TRUE(SameBits(&out[rows[i] * hidden], &x[i / k * hidden], hidden)) << hidden;
      }
    }
  }
}

TYPED_TEST(ExpertKernels, GatedMatchesFloat64) {
  using T = TypeParam;
  for (const auto [rows, width] : {std::array{1, 1}, {41, 7}, {3, 776}}) {
    auto gate_up = RandomArray<T>(rows * 2 * width, 1, 8);
    gate_up[0] = Narrow<T>(-1000);  // its exponential overflows
    for (const HostLauncher launcher : kBothOrders) {
      auto out = UnwrittenArray<T>(rows * width);
      LaunchOnHost(GatedKernel<T>{gate_up.data(), out.data(), rows, width}, launcher);
      for (int i = 0; i < rows * width; ++i) {
        const T* pair = &gate_up[i / width * 2 * width + i % width];
        const double gate = Exact(pair[0]);
        ASSERT_TRUE(IsClose(out[i], gate / (1 + std::exp(-gate)) * Exact(pair[width]), 2)) << i;
      }
    }
  }
}

// `ends` holds each expert's count of rows, at first.
template <typename T>
void CheckProduct(std::vector<int32_t> ends, int columns, int depth) {
  SCOPED_TRACE(testing::Message() << ends.size() << " x " << columns << " x " << depth);
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const int rows = ends.back();
  const auto experts = static_cast<int>(ends.size());
  const auto x = RandomArray<T>(rows * depth, 1);
  const auto weights = RandomArray<T>(experts * columns * depth, 2);
  for (const HostLauncher launcher : kBothOrders) {
    auto out = UnwrittenArray<T>(rows * columns);
    LaunchOnHost(GroupedProductKernel<T>{x.data(), weights.data(), ends.data(), out.data(), rows,
                                         experts, columns, depth},
                 launcher);
    for (int row = 0, expert = 0; row < rows; ++row) {
      while (ends[expert] <= row) ++expert;
      for (int column = 0; column < columns; ++column) {
        const T* input = &x[row * depth];
        const T* weight = &weights[(expert * columns + column) * depth];
        Expected dot;
        for (int i = 0; i < depth; ++i) dot += Exact(input[i]) * Exact(weight[i]);
        // Only the finished sum is rounded to T.
        dot.size = std::abs(dot.value) + dot.size * kRounding<float> / kRounding<T>;
        ASSERT_TRUE(IsClose(out[row * columns + column], dot, 1)) << row << ", " << column;
      }
    }
  }
}

TYPED_TEST(ExpertKernels, GroupedProductMatchesFloat64) {
  CheckProduct<TypeParam>({1}, 1, 1);
  CheckProduct<TypeParam>({0, 17, 0, 3, 0}, 14, 43);
  CheckProduct<TypeParam>({9, 0, 33, 16, 8}, 19, 8);
  CheckProduct<TypeParam>({1, 10}, 70, 168);
  CheckProduct<TypeParam>({17, 17, 17}, 3, 16);  // as many runs as there can be
  std::vector<int32_t> sparse(70);
  sparse[5] = sparse[31] = sparse[32] = sparse[69] = 1;
  sparse[40] = 18;
  CheckProduct<TypeParam>(sparse, 9, 24);
}

template <typename T>
void CheckCombine(int64_t tokens, int64_t hidden, int k) {
  SCOPED_TRACE(testing::Message() << tokens << " x " << k << " x " << hidden);
  constexpr float kScale = 0.22F;
  const auto before = RandomArray<T>(tokens * hidden, 1);
  const auto outputs = RandomArray<T>(tokens * k * hidden, 2, 5);
  const auto gates = RandomArray<float>(tokens * k, 3);
  const auto rows = ShuffledRows(tokens * k);
  for (const HostLauncher launcher : kBothOrders) {
    auto unmeasured = before;
    CombineKernel<T> kernel{unmeasured.data(),
                            outputs.data(),
                            rows.data(),
                            gates.data(),
                            nullptr,
                            tokens,
                            hidden,
                            k,
                            kScale};
    LaunchOnHost(kernel, launcher);
    const int64_t segments = kernel.segments();
    auto stream = before;
    auto squares = UnwrittenArray<float>(tokens * k * segments);
    kernel.stream = stream.data();
    kernel.squares = squares.data();
    LaunchOnHost(kernel, launcher);
    ASSERT_TRUE(SameBits(stream.data(), unmeasured.data(), tokens * hidden));

    std::vector<double> expected_squares(tokens * k);
    for (int64_t at = 0; at < tokens * hidden; ++at) {
      Expected sum;
      sum += Exact(before[at]);
      for (int64_t choice = at / hidden * k; choice < (at / hidden + 1) * k; ++choice) {
        const double output = Exact(outputs[rows[choice] * hidden + at % hidden]);
        sum += kScale * output * gates[choice];
        expected_squares[choice] += output * output;
      }
      ASSERT_TRUE(IsClose(stream[at], sum, 3)) << at;
    }
    for (int64_t choice = 0; choice < tokens * k; ++choice) {
      const float* parts = &squares[choice * segments];
      ASSERT_TRUE(
          IsClose(std::accumulate(parts, parts + segments, 0.0F), expected_squares[choice], 1));
    }
  }
}

TYPED_TEST(ExpertKernels, CombineMatchesFloat64) {
  CheckCombine<TypeParam>(1, 1, 1);
  CheckCombine<TypeParam>(5, 43, 3);
  CheckCombine<TypeParam>(3, 520, 8);
  CheckCombine<TypeParam>(2, 24, 19);
}

TEST(SlotSumsKernel, MatchesFloat64AndGivesTheSameBitsInEitherOrder) {
  constexpr int64_t kSlots = 4;  // the last is never chosen
  for (const auto [choices, segments] : {std::array{0, 1}, {1, 1}, {77, 5}, {8709, 2}}) {
    auto squares = RandomArray<float>(choices * segments, 1);
    for (float& square : squares) square *= square;
    const auto gates = RandomArray<float>(choices, 2);
    std::vector<int64_t> selected = ShuffledRows(choices);
    for (int64_t& slot : selected) slot %= kSlots - 1;

    std::vector<double> first;
    for (const HostLauncher launcher : kBothOrders) {
      auto norms = UnwrittenArray<float>(choices);
      auto sums = UnwrittenArray<double>(3 * kSlots);
      LaunchOnHost(SlotSumsKernel{selected.data(), gates.data(), squares.data(), norms.data(),
                                  sums.data(), choices, segments, kSlots},
                   launcher);
      Expected expected[3 * kSlots];
      for (int i = 0; i < choices; ++i) {
        const float* parts = &squares[i * segments];
        ASSERT_TRUE(IsClose(norms[i], std::sqrt(std::accumulate(parts, parts + segments, 0.0)), 1));
        expected[selected[i]] += 1;
        expected[kSlots + selected[i]] += norms[i];
        expected[2 * kSlots + selected[i]] += double{gates[i]} * norms[i];
      }
      for (int i = 0; i < 3 * kSlots; ++i) {
        ASSERT_NEAR(sums[i], expected[i].value, 1e-13 * expected[i].size) << choices << ", " << i;
      }
      if (first.empty()) first = sums;
      EXPECT_EQ(sums, first);
    }
  }
}

}  // namespace
}  // namespace winnow::cuda
