#include "ops/score.h"

#include "ops/kernel_check.h"
#include "ops/parallel.h"
#include "tests/support/runtimes.h"

namespace winnow {
namespace {

class ScoreTest : public OnEveryRuntime {
 protected:
  // Checks the tuned and the plain form against float64.
  void Check(const Tensor& hidden, const Head& head) {
    const int64_t vocabulary = head.weight.size(0);
    const Tensor targets = (at::arange(hidden.size(0)) * 7919 - 1).remainder(vocabulary);
    const Tensor log_p =
        (hidden.cpu().to(at::kDouble).mm(head.weight.cpu().to(at::kDouble).t()) * head.scale)
            .log_softmax(1);
    const Tensor mean = (log_p.exp() * log_p).sum(1);
    const Tensor variance = (log_p.exp() * (log_p - mean.unsqueeze(1)).square()).sum(1);
    const auto at = [&](const Tensor& columns) {
      return log_p.gather(1, columns.cpu().unsqueeze(1)).squeeze(1);
    };
    for (const bool tuned : {true, false}) {
      SCOPED_TRACE(testing::Message() << hidden.sizes() << head.weight.sizes() << tuned);
      runtime_.tuned = tuned;
      const TokenScores found = ScoreTokens(hidden, head, targets.to(runtime_.device), runtime_);
      EXPECT_LE(RelativeError(found.log_prob, at(targets)), Tolerance());
      EXPECT_LE(RelativeError(found.entropy, -mean), Tolerance());
      EXPECT_LE(RelativeError(found.variance, variance), Tolerance());
      EXPECT_LE(RelativeError(at(found.argmax), log_p.amax(1)), Tolerance());
    }
    EXPECT_EQ(KernelFallbacks(), std::vector<std::string>());
  }
};

TEST_P(ScoreTest, MatchesFloat64AtAwkwardSizes) {
  for (const auto& [tokens, vocabulary, width] :
       {std::tuple{1, 49'155, 40}, {67, 6'145, 19}, {5, 1, 3}, {4'101, 7, 8}}) {
    Check(UniformTensor({tokens, width}, 1, runtime_),
          {UniformTensor({vocabulary, width}, 2, runtime_), 0.6});
  }
}

// Small whole numbers, which every type holds exactly.
TEST_P(ScoreTest, LogitsFarApartNeitherOverflowNorVanish) {
  Check((UniformTensor({9, 2}, 3, runtime_) * 11).round(),
        {(UniformTensor({9'001, 2}, 4, runtime_) * 11).round(), 4});
}

TEST_P(ScoreTest, ATieGoesToTheLowestToken) {
  Tensor weight = at::zeros({20'000, 1}, runtime_.options());
  for (const int token : {19'999, 9'000, 411, 410}) weight[token] = 1;
  const Tensor hidden = at::zeros({1, 1}, runtime_.options()) + 1;
  const Tensor target = Indices(std::vector{0}, runtime_.device);
  EXPECT_EQ(ScoreTokens(hidden, {weight}, target, runtime_).argmax.item<int64_t>(), 410);
}

TEST_P(ScoreTest, ANanInAnyColumnReachesTheScore) {
  for (const int token : {0, 5, 384, 8'999}) {
    Tensor weight = UniformTensor({9'000, 8}, 5, runtime_);
    weight[token] = NAN;
    const TokenScores scores = ScoreTokens(UniformTensor({1, 8}, 6, runtime_), {weight},
                                           Indices(std::vector{1}, runtime_.device), runtime_);
    EXPECT_TRUE(std::isnan(scores.log_prob.item<float>())) << token;
  }
}

INSTANTIATE_TEST_SUITE_P(, ScoreTest, ScoreTest::All(), ScoreTest::Name);

TEST(ScoreTokensCpu, DoesNotDependOnTheThreadsOrTheOtherRows) {
  const Tensor hidden = UniformTensor({70, 33}, 1, {});
  const Head head{UniformTensor({13'000, 33}, 2, {}).to(at::kBFloat16)};
  const Tensor targets = at::arange(70);
  const Tensor together = ScoreTokensCpu(hidden, head, targets).entropy;
  const int threads = ThreadCount();
  SetThreadCount(1);
  const Tensor alone = ScoreTokensCpu(hidden.slice(0, 3, 4), head, targets.slice(0, 3, 4)).entropy;
  SetThreadCount(threads);
  EXPECT_TRUE(alone.equal(together.slice(0, 3, 4)));
}

}  // namespace
}  // namespace winnow
