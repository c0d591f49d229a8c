// Runs the CUDA scoring loops and kernels on the host, with a plain product in place of cuBLAS.

#include <memory>
#include <vector>

#include <gtest/gtest.h>

#include "cuda/score_compare.h"
#include "tests/support/emulator.h"
#include "tests/support/scored_models.h"

namespace winnow::cuda {
namespace {

// The lanes take turns, a step each, so two that shared memory would spoil each other's tiles.
class TakingTurns {
 public:
  template <typename T>
  void Multiply(int lane, const TileProduct<T>& p) {
    steps_[lane].emplace_back([p](HostLauncher /*launcher*/) {
      for (int64_t row = 0; row < p.rows; ++row) {
        for (int64_t column = 0; column < p.columns; ++column) {
          p.out[row * p.stride + column] =
              Dot(p.x + row * p.width, p.weight + column * p.width, p.width);
        }
      }
    });
  }
  template <typename Kernel>
  void Run(int lane, const Kernel& kernel) {
    steps_[lane].emplace_back([kernel](HostLauncher launcher) { LaunchOnHost(kernel, launcher); });
  }

  void Finish(HostLauncher launcher) {
    for (size_t i = 0; i < steps_[0].size(); ++i) {
      for (const auto& steps : steps_) {
        if (i < steps.size()) steps[i](launcher);
      }
    }
  }

 private:
  std::vector<std::function<void(HostLauncher)>> steps_[kScoreLanes];
};

// Of the exact size, for the sanitizer, and full of NaNs.
std::unique_ptr<float, decltype(&free)> Workspace(const TileLayout& layout) {
  const size_t bytes = layout.elements * sizeof(float);
  return {static_cast<float*>(std::memset(aligned_alloc(256, bytes), 0xFF, bytes)), free};
}

template <typename T>
Results Score(const Model<T>& model, TileShape shape = {}, HostLauncher launcher = Emulate) {
  Results results(model.tokens(), model.vocabulary(), shape.columns);
  std::vector<ScannedRow> scanned(model.tokens(), {{NAN, NAN, NAN, NAN, -1}, NAN});
  const TileLayout layout(model.tokens(), model.vocabulary(), shape, 1);
  const auto workspace = Workspace(layout);
  TakingTurns lanes;
  ScoreInTiles(lanes, results.Of(model), layout, scanned.data(), workspace.get());
  lanes.Finish(launcher);
  return results;
}

template <typename T>
Results Compare(const Model<T>& reference, const Model<T>& model, int64_t tile_rows = 4,
                HostLauncher launcher = Emulate) {
  const TileShape shape{tile_rows, model.vocabulary()};
  Results results(model.tokens(), model.vocabulary(), shape.columns);
  const TileLayout layout(model.tokens(), model.vocabulary(), shape, 2);
  const auto workspace = Workspace(layout);
  TakingTurns lanes;
  CompareInTiles(lanes, results.Of(reference, model), layout, workspace.get());
  lanes.Finish(launcher);
  return results;
}

struct TileCase {
  int64_t tokens;
  int64_t vocabulary;
  TileShape shape;
  bool extras;
};
constexpr TileCase kCases[] = {{1, 1, {}, true},
                               {1, 49'155, {}, false},
                               {2, 16'896, {}, true},
                               {7, 37, {3, 16}, true},
                               {6, 9, {5, 8}, false}};

template <typename T>
class ScoreTiles : public testing::Test {};
using Types = testing::Types<float, Bfloat16, Float16>;
TYPED_TEST_SUITE(ScoreTiles, Types);

TYPED_TEST(ScoreTiles, OneModelMatchesFloat64) {
  for (const auto& [tokens, vocabulary, shape, extras] : kCases) {
    SCOPED_TRACE(testing::Message() << tokens << " x " << vocabulary);
    const Model<TypeParam> model(tokens, vocabulary, 3, extras, 1);
    const Results found = Score(model, shape);
    for (int64_t row = 0; row < tokens; ++row) ExpectScores(found, row, model.LogProbs(row));
    EXPECT_EQ(Score(model, shape, EmulateReversed).entropy, found.entropy);
  }
}

TYPED_TEST(ScoreTiles, TwoModelsMatchFloat64) {
  for (const auto& [tokens, vocabulary, shape, extras] : kCases) {
    SCOPED_TRACE(testing::Message() << tokens << " x " << vocabulary);
    const Model<TypeParam> reference(tokens, vocabulary, 2, extras && tokens > 2, 2);
    const Model<TypeParam> model(tokens, vocabulary, 3, extras, 1);
    ExpectComparison(Compare(reference, model, shape.rows), reference, model);
  }
}

TEST(CompareRows, DependsOnNeitherTheTilesNorTheOrderOfTheThreads) {
  const Model<Bfloat16> reference(3, 4'107, 2, true, 2);
  const Model<Bfloat16> model(3, 4'107, 3, false, 1);
  const Results together = Compare(reference, model);
  const Results alone = Compare(reference, model, 1, EmulateReversed);
  EXPECT_EQ(alone.entropy, together.entropy);
  EXPECT_EQ(alone.kl, together.kl);
  EXPECT_EQ(alone.jsd, together.jsd);
}

TEST(CompareRows, EqualModelsDoNotDiverge) {
  const Model<Bfloat16> model(2, 4'107, 3, true, 1);
  const Results found = Compare(model, model);
  EXPECT_EQ(found.kl, std::vector<float>(2, 0));
  EXPECT_EQ(found.jsd, std::vector<float>(2, 0));
  EXPECT_EQ(found.top1, std::vector<float>(2, 1));
  EXPECT_EQ(found.reference_log_prob, found.log_prob);
}

// The logits are exact, so all error is the kernel's. KL runs from 1e-8 to either side of where the
// series end.
TEST(CompareRows, ASmallDivergenceKeepsItsRelativeAccuracy) {
  const Model<float> reference(1, 1'003, 3, false, 1);
  for (const float step : {0x1p-14F, 0x1p-11F, 0x1p-6F, 0x1p-3F, 0x1p-2F}) {
    SCOPED_TRACE(step);
    Model<float> model = reference;
    model.bias = Model<float>(1, 1'003, 3, true, 2).bias;
    for (float& value : model.bias) value *= step;
    ExpectComparison(Compare(reference, model), reference, model);
  }
}

TEST(ScoreTiles, ALogitThatIsNotFiniteReachesTheResults) {
  const Model<float> sound(1, 1'031, 1, false, 1);
  for (const auto& [token, value] :
       {std::pair{0, NAN}, {517, NAN}, {1'029, NAN}, {3, INFINITY}, {1'029, -INFINITY}}) {
    SCOPED_TRACE(testing::Message() << value << " at " << token);
    Model<float> damaged = sound;
    damaged.bias.assign(1'031, 0);
    damaged.bias[token] = value;
    EXPECT_TRUE(std::isnan(Score(damaged, {1, 512}).log_prob[0]));
    const Results first = Compare(damaged, sound);
    const Results second = Compare(sound, damaged);
    for (const float result : {first.reference_log_prob[0], first.kl[0], first.jsd[0],
                               second.log_prob[0], second.kl[0], second.jsd[0]}) {
      EXPECT_TRUE(std::isnan(result));
    }
  }
}

// Counts the products, and touches no memory.
struct Counting {
  void Multiply(int /*lane*/, const TileProduct<Bfloat16>& product) {
    logits += product.rows * product.columns;
  }
  template <typename Kernel>
  void Run(int /*lane*/, const Kernel& /*kernel*/) {}

  int64_t logits = 0;
};

TEST(ScoreTiles, MultiplyMoreThanTwoBillionLogitsOnceInBoundedMemory) {
  constexpr int64_t kTokens = 16'385;
  constexpr int64_t kVocabulary = 151'936;
  const TileLayout one(kTokens, kVocabulary, {}, 1);
  const TileLayout two(kTokens, kVocabulary, ComparedShape(kVocabulary, kCompareWorkspaceBytes), 2);
  EXPECT_LE(one.elements * 4, 264 << 20);
  EXPECT_LE(two.elements * 4, 896 << 20);
  EXPECT_EQ(two.rows, 384);

  const std::unique_ptr<float, decltype(&free)> workspace(
      static_cast<float*>(malloc(two.elements * 4)), free);
  Counting lanes;
  ScoreInTiles(lanes, ScoreProblem<Bfloat16>{.tokens = kTokens, .vocabulary = kVocabulary}, one,
               nullptr, workspace.get());
  EXPECT_EQ(lanes.logits, kTokens * kVocabulary);
  CompareInTiles(lanes, CompareProblem<Bfloat16>{.tokens = kTokens, .vocabulary = kVocabulary}, two,
                 workspace.get());
  EXPECT_EQ(lanes.logits, 3 * kTokens * kVocabulary);
}

}  // namespace
}  // namespace winnow::cuda
