#include "cuda/attention.h"

#include <algorithm>

#include "tests/support/kernel_arrays.h"

namespace winnow::cuda {
namespace {

// The tokens take the rows of a cache from the last downwards. All that no token may see is NaN.
template <typename T>
class Batch {
 public:
  Batch(int heads, int kv_heads, int head_dim, int64_t capacity, std::vector<int64_t> lengths)
      : positions_(std::move(lengths)) {
    const int64_t tokens = std::ssize(positions_);
    qkv_ = RandomArray<T>(tokens * (heads + 2 * kv_heads) * head_dim, 1, 2);
    keys_ = values_ = UnwrittenArray<T>((tokens + 1) * kv_heads * capacity * head_dim);
    for (int token = 0; token < tokens; ++token) {
      rows_.push_back(tokens - token);
      const int64_t count = positions_[token]-- * head_dim;
      for (int head = 0; head < kv_heads; ++head) {
        const int64_t at = (rows_[token] * kv_heads + head) * capacity * head_dim;
        std::copy_n(RandomArray<T>(count, 100 + token * 10 + head).data(), count, &keys_[at]);
        std::copy_n(RandomArray<T>(count, 200 + token * 10 + head).data(), count, &values_[at]);
      }
    }
    problem = {.qkv = qkv_.data(),
               .keys = keys_.data(),
               .values = values_.data(),
               .rows = rows_.data(),
               .positions = positions_.data(),
               .tokens = tokens,
               .cache_rows = tokens + 1,
               .capacity = capacity,
               .heads = heads,
               .kv_heads = kv_heads,
               .head_dim = head_dim,
               .scale = 2 / std::sqrt(static_cast<float>(head_dim))};
  }

  std::vector<T> Attend(HostLauncher launcher = Emulate) const {
    AttentionProblem<T> p = problem;
    auto out = UnwrittenArray<T>(p.tokens * p.heads * p.head_dim);
    auto maxima = UnwrittenArray<float>(p.tokens * p.heads * p.spans());
    auto totals = maxima;
    auto weighted = UnwrittenArray<float>(std::ssize(maxima) * p.head_dim);
    p.out = out.data();
    p.maxima = maxima.data();
    p.totals = totals.data();
    p.weighted = weighted.data();
    LaunchOnHost(AttendKernel<T>{p}, launcher);
    LaunchOnHost(MergeSpansKernel<T>{p}, launcher);
    return out;
  }

  void ExpectFloat64sResult() const {
    SCOPED_TRACE(testing::Message() << problem.heads << " heads of " << problem.head_dim);
    const std::vector<T> out = Attend();
    ASSERT_TRUE(SameBits(out.data(), Attend(EmulateReversed).data(), std::ssize(out)));
    for (int64_t row = 0; row < problem.tokens * problem.heads; ++row) {
      const std::vector<Expected> expected = Reference(row / problem.heads, row % problem.heads);
      for (int i = 0; i < problem.head_dim; ++i) {
        ASSERT_TRUE(IsClose(out[row * problem.head_dim + i], expected[i], 1)) << row << ", " << i;
      }
    }
  }

  AttentionProblem<T> problem;

 private:
  std::vector<Expected> Reference(int64_t token, int64_t head) const {
    const AttentionProblem<T>& p = problem;
    const T* query = p.qkv + (token * (p.heads + 2 * p.kv_heads) + head) * p.head_dim;
    const int64_t first = (p.rows[token] * p.kv_heads + head * p.kv_heads / p.heads) * p.capacity;
    std::vector<Expected> sums(p.head_dim);
    double total = 0;
    for (int64_t place = first; place <= first + p.positions[token]; ++place) {
      double dot = 0;
      for (int i = 0; i < p.head_dim; ++i) {
        dot += Exact(query[i]) * Exact(p.keys[place * p.head_dim + i]);
      }
      const double weight = std::exp(dot * p.scale);
      total += weight;
      for (int i = 0; i < p.head_dim; ++i) {
        sums[i] += weight * Exact(p.values[place * p.head_dim + i]);
      }
    }
    for (Expected& sum : sums) sum = {sum.value / total, sum.size / total};
    return sums;
  }

  std::vector<T> qkv_, keys_, values_;
  std::vector<int64_t> rows_, positions_;
};

template <typename T>
class AttentionKernels : public testing::Test {};
TYPED_TEST_SUITE(AttentionKernels, StoredTypes);

TYPED_TEST(AttentionKernels, MatchFloat64) {
  using Case = Batch<TypeParam>;
  Case(1, 1, 2, 1, {1}).ExpectFloat64sResult();
  Case(6, 2, 6, 3 * kSpan + 5, {kSpan, 1, 3 * kSpan + 5, kSpan + 1, 34}).ExpectFloat64sResult();
  Case(8, 1, 128, kSpan + 9, {kSpan + 3}).ExpectFloat64sResult();
  Case(22, 2, 40, 40, {40, 7}).ExpectFloat64sResult();
  Case(2, 2, 74, 9, {9}).ExpectFloat64sResult();
  Case(2, 1, kMaxHeadDim, 6, {5}).ExpectFloat64sResult();
}

TEST(CachedAttentionKernel, GivesATokenTheSameBitsInAnyBatchAndCapacity) {
  const auto alone = Batch<float>(4, 2, 8, 150, {150}).Attend();
  const auto among = Batch<float>(4, 2, 8, 600, {150, 599, 3}).Attend();
  EXPECT_TRUE(SameBits(alone.data(), among.data(), std::ssize(alone)));
}

TEST(CachedAttentionKernel, TakesScoresWhoseExponentialsOverflow) {
  Batch<Bfloat16> batch(2, 1, 8, 300, {300});
  batch.problem.scale = 50;
  batch.ExpectFloat64sResult();
}

TEST(CachedAttentionKernel, GivesNanForAPlaceOutsideTheCache) {
  Batch<float> batch(1, 1, 4, 3, {3, 3, 3, 3});
  const int64_t rows[] = {-1, 5, 4, 4};
  const int64_t positions[] = {0, 0, -1, 3};
  batch.problem.rows = rows;
  batch.problem.positions = positions;
  for (const float value : batch.Attend()) EXPECT_TRUE(std::isnan(value));
}

}  // namespace
}  // namespace winnow::cuda
