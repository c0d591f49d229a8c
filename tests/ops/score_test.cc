#include "ops/score.h"

#include "ops/gpu/score.h"
#include "ops/kernel_check.h"
#include "ops/linear.h"
#include "ops/parallel.h"
#include "tests/support/runtimes.h"

namespace winnow {
namespace {

struct Model {
  Tensor hidden;
  Head head;

  Model Rows(int64_t begin, int64_t end) const { return {hidden.slice(0, begin, end), head}; }
  int64_t vocabulary() const { return head.weight.size(0); }

  // In float64, by the definition.
  Tensor ExactLogits() const {
    Tensor logits = hidden.to(at::kDouble).mm(head.weight.to(at::kDouble).t());
    if (head.bias.defined()) logits += head.bias.to(at::kDouble);
    logits *= head.scale;
    return head.cap > 0 ? head.cap * (logits / head.cap).tanh() : logits;
  }
};

Model RandomModel(int64_t tokens, int64_t vocabulary, int64_t width, bool extras, uint64_t seed,
                  const Runtime& runtime) {
  return {UniformTensor({tokens, width}, seed, runtime).to(runtime.arithmetic()).to(runtime.dtype),
          {LoadWeight(UniformTensor({vocabulary, width}, seed + 1, runtime), runtime), 0.6,
           extras ? UniformTensor({vocabulary}, seed + 2, runtime) : Tensor(), extras ? 2.5 : 0}};
}

Tensor TargetsFor(const Model& model) {
  const Tensor rows = at::arange(model.hidden.size(0), model.hidden.options().dtype(at::kLong));
  return (rows * 7919 - 1).remainder(model.vocabulary());
}

Head Placed(Head head, const Runtime& runtime) {
  head.weight = LoadWeight(head.weight, runtime);
  return head;
}

TokenScores Score(const Model& model, const Runtime& runtime) {
  return ScoreTokens(model.hidden, Placed(model.head, runtime), TargetsFor(model), runtime);
}

TokenComparison Compare(const Model& reference, const Model& model, const Runtime& runtime) {
  return CompareTokens(reference.hidden, Placed(reference.head, runtime), model.hidden,
                       Placed(model.head, runtime), TargetsFor(model), runtime);
}

Tensor At(const Tensor& values, const Tensor& columns) {
  return values.gather(1, columns.unsqueeze(1)).squeeze(1);
}

// KL and JSD by their definitions.
std::pair<Tensor, Tensor> Divergences(const Tensor& log_p, const Tensor& log_q) {
  const auto kl = [](const Tensor& a, const Tensor& b) { return (a.exp() * (a - b)).sum(1); };
  const Tensor log_mixture = log_p.logaddexp(log_q) - std::log(2.0);
  return {kl(log_p, log_q), (kl(log_p, log_mixture) + kl(log_q, log_mixture)) / 2};
}

// These two check the rows from `first` on.
void ExpectScores(const TokenScores& found, const Model& model, double tolerance,
                  int64_t first = 0) {
  const auto rows = [&](const Tensor& values) { return values.slice(0, first); };
  const Tensor log_p = Model{rows(model.hidden), model.head}.ExactLogits().log_softmax(1);
  const Tensor mean = (log_p.exp() * log_p).sum(1);
  const Tensor variance = (log_p.exp() * (log_p - mean.unsqueeze(1)).square()).sum(1);
  EXPECT_LE(RelativeError(rows(found.log_prob), At(log_p, rows(TargetsFor(model)))), tolerance);
  EXPECT_LE(RelativeError(rows(found.entropy), -mean), tolerance);
  EXPECT_LE(RelativeError(rows(found.variance), variance), tolerance);
  EXPECT_LE(RelativeError(At(log_p, rows(found.argmax)), log_p.amax(1)), tolerance);
}

void ExpectComparison(const TokenComparison& found, const Model& reference, const Model& model,
                      double tolerance, int64_t first = 0) {
  const auto rows = [&](const Tensor& values) { return values.slice(0, first); };
  ExpectScores(found.scores, model, tolerance, first);
  const Tensor log_p = Model{rows(reference.hidden), reference.head}.ExactLogits().log_softmax(1);
  const Tensor log_q = Model{rows(model.hidden), model.head}.ExactLogits().log_softmax(1);
  const auto [kl, jsd] = Divergences(log_p, log_q);
  EXPECT_LE(RelativeError(rows(found.reference_log_prob), At(log_p, rows(TargetsFor(model)))),
            tolerance);
  EXPECT_LE(RelativeError(rows(found.kl), kl), tolerance);
  EXPECT_LE(RelativeError(rows(found.jsd), jsd), tolerance);

  // Where another token is within rounding of the reference's best, either answer will do.
  const Tensor best = log_p.amax(1, /*keepdim=*/true);
  const Tensor tied = (log_p >= best - tolerance).sum(1) > 1;
  const Tensor agree = log_p.argmax(1) == rows(found.scores.argmax);
  EXPECT_TRUE((rows(found.top1) == agree).logical_or(tied).all().item<bool>());
}

bool AllAre(const Tensor& values, double value) { return (values == value).all().item<bool>(); }

class ScoreTest : public OnEveryRuntime {
 protected:
  void InBothForms(const std::function<void()>& test) {
    for (const bool tuned : {true, false}) {
      SCOPED_TRACE(tuned ? "tuned" : "plain");
      runtime_.tuned = tuned;
      test();
    }
  }

  void Check(const Model& reference, const Model& model) {
    SCOPED_TRACE(testing::Message() << model.hidden.sizes() << model.head.weight.sizes());
    InBothForms([&] {
      ExpectScores(Score(model, runtime_), model, Tolerance());
      ExpectComparison(Compare(reference, model, runtime_), reference, model, Tolerance());
    });
  }

  // Small whole numbers, which every type holds exactly, and their products too.
  Tensor Whole(at::IntArrayRef shape, uint64_t seed, double most) const {
    return (UniformTensor(shape, seed, runtime_) * most).round();
  }
};

TEST_P(ScoreTest, MatchesFloat64AtAwkwardSizes) {
  runtime_.memory = 1 << 20;  // so that a GPU compares a few rows at a time
  for (const auto& [tokens, vocabulary, width, extras] : {std::tuple{1, 49'155, 40, false},
                                                          {3, 8'459, 19, true},
                                                          {5, 1, 3, true},
                                                          {131, 7, 8, false},
                                                          {0, 7, 8, false}}) {
    Check(RandomModel(tokens, vocabulary, width + 2, tokens > 3, 10, runtime_),
          RandomModel(tokens, vocabulary, width, extras, 20, runtime_));
  }
}

TEST_P(ScoreTest, TheLogitsHaveTheBiasThenTheScaleThenTheCap) {
  for (const bool extras : {false, true}) {
    const Model model = RandomModel(3, 101, 7, extras, 1, runtime_);
    EXPECT_LE(RelativeError(Logits(model.hidden, model.head, runtime_), model.ExactLogits()),
              Tolerance());
  }
}

TEST_P(ScoreTest, LogitsFarApartNeitherOverflowNorVanish) {
  Check({Whole({9, 2}, 1, 11), {Whole({9'001, 2}, 2, 11), 4}},
        {Whole({9, 2}, 3, 11), {Whole({9'001, 2}, 4, 11), 4}});
}

TEST_P(ScoreTest, ATieGoesToTheLowestToken) {
  const auto highest_at = [&](const std::vector<int>& tokens) {
    Tensor weight = at::zeros({20'000, 1}, runtime_.options());
    for (const int token : tokens) weight[token] = 1;
    return Model{at::zeros({1, 1}, runtime_.options()) + 1, {weight}};
  };
  const Model tied = highest_at({19'999, 9'000, 411, 410});
  InBothForms([&] {
    EXPECT_TRUE(AllAre(Score(tied, runtime_).argmax, 410));
    EXPECT_TRUE(AllAre(Compare(tied, highest_at({410}), runtime_).top1, 1));
    EXPECT_TRUE(AllAre(Compare(highest_at({411}), tied, runtime_).top1, 0));
  });
}

TEST_P(ScoreTest, ANanInAnyColumnReachesTheResults) {
  for (const int token : {0, 384, 9'002}) {
    const Model sound = RandomModel(1, 9'003, 2, token == 384, 1, runtime_);
    Model damaged = sound;
    damaged.head.weight = sound.head.weight.clone();
    damaged.head.weight[token] = NAN;
    InBothForms([&] {
      const TokenComparison first = Compare(damaged, sound, runtime_);
      const TokenComparison second = Compare(sound, damaged, runtime_);
      const Tensor results =
          at::cat({Score(damaged, runtime_).log_prob, first.reference_log_prob, first.kl, first.jsd,
                   second.scores.log_prob, second.kl, second.jsd});
      EXPECT_TRUE(results.isnan().all().item<bool>()) << token << results;
    });
  }
}

TEST_P(ScoreTest, EqualModelsDoNotDiverge) {
  for (const bool extras : {false, true}) {
    const Model model = RandomModel(5, 6'151, 24, extras, 1, runtime_);
    InBothForms([&] {
      const TokenComparison found = Compare(model, model, runtime_);
      EXPECT_TRUE(AllAre(found.kl, 0) && AllAre(found.jsd, 0) && AllAre(found.top1, 1));
      EXPECT_TRUE(found.reference_log_prob.equal(found.scores.log_prob));
    });
  }
}

// The logits are exact, and differ by a small bias. The plain form rounds each log-probability, by
// up to 1e-6, which is a thousandth of the gaps between them.
TEST_P(ScoreTest, ADivergenceOfAMillionthKeepsItsRelativeAccuracy) {
  const Model reference{Whole({4, 3}, 1, 2), {Whole({5'003, 3}, 2, 2), 0.5}};
  Model model = reference;
  model.head.bias = Whole({5'003}, 3, 20) * 0x1p-12;
  const auto [kl, jsd] =
      Divergences(reference.ExactLogits().log_softmax(1), model.ExactLogits().log_softmax(1));
  EXPECT_NEAR(kl.mean().item<double>(), 1e-6, 1e-7);
  InBothForms([&, kl = kl, jsd = jsd] {
    const TokenComparison found = Compare(reference, model, runtime_);
    const double tolerance = runtime_.tuned ? 1e-5 : 1e-4;
    EXPECT_LE((found.kl / kl - 1).abs().max().item<double>(), tolerance);
    EXPECT_LE((found.jsd / jsd - 1).abs().max().item<double>(), tolerance);
  });
}

TEST_P(ScoreTest, AReferenceDoesNotChangeScoresWhoseLogitsAreExact) {
  const Model model{Whole({3, 4}, 1, 3), {Whole({17'003, 4}, 2, 3), 0.3}};
  const TokenScores alone = Score(model, runtime_);
  const TokenScores compared =
      Compare(RandomModel(3, 17'003, 2, true, 3, runtime_), model, runtime_).scores;
  EXPECT_LE(RelativeError(compared.log_prob, alone.log_prob), 1e-6);
  EXPECT_TRUE(compared.argmax.equal(alone.argmax));
}

// These products need more than the 8 or 11 bits that a 16-bit type would round them to.
TEST_P(ScoreTest, NoTunedFormRoundsTheLogits) {
  const Model reference{Whole({130, 520}, 3, 20), {Whole({300, 520}, 4, 20), 0x1p-10}};
  const Model model{Whole({130, 520}, 1, 20), {Whole({300, 520}, 2, 20), 0x1p-10}};
  ExpectScores(Score(model, runtime_), model, 1e-5);
  ExpectComparison(Compare(reference, model, runtime_), reference, model, 1e-5);
  if (!gpu::HasFusedScore(runtime_)) return;
  const Tensor targets = TargetsFor(model);
  ExpectScores(ScoreTokensTiled(model.hidden, model.head, targets, runtime_), model, 1e-5);
  ExpectComparison(CompareTokensTiled(reference.hidden, reference.head, model.hidden, model.head,
                                      targets, runtime_),
                   reference, model, 1e-5);
}

TEST_P(ScoreTest, ModelsWithTwoVocabulariesAreRefused) {
  EXPECT_THROW(Compare(RandomModel(2, 9, 3, false, 1, runtime_),
                       RandomModel(2, 8, 3, false, 1, runtime_), runtime_),
               c10::Error);
}

INSTANTIATE_TEST_SUITE_P(, ScoreTest, ScoreTest::All(), ScoreTest::Name);

TEST(ScoreInFloat64, IsAsExactAsFloat64) {
  const Runtime runtime{.dtype = at::kDouble};
  const Model reference = RandomModel(5, 1'003, 9, false, 1, runtime);
  const Model model = RandomModel(5, 1'003, 7, true, 4, runtime);
  ExpectScores(Score(model, runtime), model, 1e-13);
  ExpectComparison(Compare(reference, model, runtime), reference, model, 1e-13);
}

TEST(ScoreOnCpu, DoesNotDependOnTheThreadsOrTheOtherRows) {
  const Model reference = RandomModel(131, 6'151, 9, true, 1, {});
  const Model model = RandomModel(131, 6'151, 33, false, 4, {});
  const TokenScores scores = Score(model, {});
  const TokenComparison comparison = Compare(reference, model, {});
  const int threads = ThreadCount();
  SetThreadCount(1);
  const TokenScores one_scored = Score(model.Rows(3, 4), {});
  const TokenComparison one_compared = Compare(reference.Rows(3, 4), model.Rows(3, 4), {});
  SetThreadCount(threads);
  EXPECT_TRUE(one_scored.entropy[0].equal(scores.entropy[3]));
  EXPECT_TRUE(one_compared.kl[0].equal(comparison.kl[3]));
  EXPECT_TRUE(one_compared.jsd[0].equal(comparison.jsd[3]));
  EXPECT_TRUE(comparison.scores.log_prob.equal(scores.log_prob));
}

using ScoreOnGpu = OnEveryRuntime;

TEST_P(ScoreOnGpu, TakesMoreThanTwoBillionLogits) {
  constexpr int64_t kTokens = 16'387;
  constexpr int64_t kVocabulary = 151'939;
  runtime_.memory = int64_t{8} << 30;
  const Model reference = RandomModel(kTokens, kVocabulary, 24, false, 1, runtime_);
  const Model model = RandomModel(kTokens, kVocabulary, 16, true, 4, runtime_);
  const TokenScores scores = Score(model, runtime_);
  const TokenComparison comparison = Compare(reference, model, runtime_);

  // The last rows against float64, and all of them against the plain form.
  ExpectScores(scores, model, Tolerance(), kTokens - 64);
  ExpectComparison(comparison, reference, model, Tolerance(), kTokens - 64);
  const TokenComparison plain = CompareTokensPlain(reference.hidden, reference.head, model.hidden,
                                                   model.head, TargetsFor(model));
  EXPECT_LE(RelativeError(scores.log_prob, plain.scores.log_prob), Tolerance());
  EXPECT_LE(RelativeError(comparison.scores.log_prob, plain.scores.log_prob), Tolerance());
  EXPECT_LE(RelativeError(comparison.kl, plain.kl), Tolerance());
  EXPECT_LE(RelativeError(comparison.jsd, plain.jsd), Tolerance());
}

INSTANTIATE_TEST_SUITE_P(, ScoreOnGpu,
                         testing::Combine(testing::Values("cuda"), testing::Values(at::kBFloat16)),
                         ScoreOnGpu::Name);

}  // namespace
}  // namespace winnow
