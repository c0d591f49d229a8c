// Runs the Hopper scoring kernels on the host.

#include "cuda/score_fused.h"

#include <gtest/gtest.h>

#include "cuda/hopper_host.h"
#include "cuda/score_compare_fused.h"
#include "tests/support/emulator.h"
#include "tests/support/scored_models.h"

namespace winnow::cuda {
namespace {

constexpr FusedShape kShortSpans = {.span = 256};

template <typename T>
Results FusedScores(const Model<T>& model, FusedShape shape, HostLauncher launcher = Emulate) {
  Results results(model.tokens(), model.vocabulary(), /*tile_columns=*/255);
  std::vector<SoftmaxState> workspace(shape.WorkspaceFor(model.tokens(), model.vocabulary()),
                                      {NAN, NAN, NAN, NAN, -1});
  ScoreFused(
      results.Of(model), shape, workspace.data(), [](const auto& /*source*/) {},
      [&](const auto& kernel) { LaunchOnHost(kernel, launcher); });
  return results;
}

template <typename T>
Results ExpectFloat64(Model<T> model, FusedShape shape, HostLauncher launcher = Emulate) {
  model.scale = 2 / std::sqrt(static_cast<float>(model.width)) / 3;
  Results found = FusedScores(model, shape, launcher);
  for (int64_t row = 0; row < model.tokens(); ++row) ExpectScores(found, row, model.LogProbs(row));
  return found;
}

TEST(ScoreFused, GoesRoundItsStagesInEitherOrderOfTheThreads) {
  const Model<Bfloat16> model(128, 512, 5 * kBoxWidth - 8, false, 1);
  EXPECT_EQ(ExpectFloat64(model, {}).entropy, ExpectFloat64(model, {}, EmulateReversed).entropy);
}

TEST(ScoreFused, TakesAnyEndOfTheVocabularyWithOrWithoutABiasAndACap) {
  for (const int vocabulary : {1, 3, 66, 255, 257}) {
    SCOPED_TRACE(vocabulary);
    ExpectFloat64(Model<Bfloat16>(9, vocabulary, 8, false, 1), {});
    ExpectFloat64(Model<Float16>(9, vocabulary, 8, true, 2), kShortSpans);
  }
}

// The first launch has a whole group and a part of one, and the second a single row.
TEST(ScoreFused, ARowDependsOnNeitherItsLaunchNorItsGroup) {
  const Model<Bfloat16> model(385, 300, 8, false, 1);
  const Results cut = ExpectFloat64(model, {.span = 256, .group = 2, .rows = 384});
  const Results whole = ExpectFloat64(model, kShortSpans);
  EXPECT_EQ(cut.log_prob, whole.log_prob);
  EXPECT_EQ(cut.variance, whole.variance);
}

TEST(ScoreFused, ATieGoesToTheLowestTokenAcrossLanesAndSpans) {
  const std::vector<std::vector<int>> ties = {{9, 16}, {6, 8}, {70, 256}, {257, 258}, {1, 64}};
  Model<Bfloat16> model(5, 300, 8, false, 1);
  model.hidden.assign(model.hidden.size(), {});
  model.weight.assign(model.weight.size(), {});
  for (size_t row = 0; row < ties.size(); ++row) {
    model.hidden[row * 8 + row] = Narrow<Bfloat16>(1);
    for (const size_t token : ties[row]) model.weight[token * 8 + row] = Narrow<Bfloat16>(1);
  }
  EXPECT_EQ(FusedScores(model, kShortSpans).argmax, (std::vector<int64_t>{9, 6, 70, 257, 1}));
}

TEST(ScoreFused, ALogitThatIsNotFiniteReachesTheResults) {
  for (const auto& [token, value] :
       {std::pair{0, NAN}, {256, NAN}, {3, INFINITY}, {7, -INFINITY}, {256, -INFINITY}}) {
    SCOPED_TRACE(testing::Message() << value << " at " << token);
    Model<Bfloat16> model(1, 257, 8, false, 1);
    model.bias.assign(257, {});
    model.bias[token] = Narrow<Bfloat16>(value);
    EXPECT_TRUE(std::isnan(FusedScores(model, kShortSpans).entropy[0]));
  }
}

TEST(ScoreFused, TakesOnlyRowsThatStartOnSixteenBytes) {
  const auto can = [](int64_t tokens, int64_t width, int offset) {
    alignas(16) static constexpr Bfloat16 kValues[16] = {};
    return CanFuse(
        ScoreProblem<Bfloat16>{{kValues + offset, kValues, nullptr, width}, nullptr, tokens, 5});
  };
  EXPECT_TRUE(can(1, 8, 8));
  EXPECT_FALSE(can(1, 8, 4));
  EXPECT_FALSE(can(1, 12, 0));
  EXPECT_FALSE(can(0, 8, 0));
}

TEST(ScoreFused, NeedsLittleMemoryForAnyNumberOfTokens) {
  EXPECT_LE(FusedShape().WorkspaceFor(1'000'000, 151'936) * sizeof(SoftmaxState), 12 << 20);
}

template <typename T>
Results FusedComparison(const Model<T>& reference, const Model<T>& model,
                        int64_t bytes = kCompareWorkspaceBytes, HostLauncher launcher = Emulate) {
  Results results(model.tokens(), model.vocabulary(), /*tile_columns=*/255);
  const FusedCompareLayout layout(model.tokens(), model.vocabulary(), bytes);
  std::vector<float> products(layout.products(), NAN);
  std::vector<SoftmaxState> states(layout.states(), {NAN, NAN, NAN, NAN, -1});
  CompareFused(
      results.Of(reference, model), layout, products.data(), states.data(),
      [](const auto& /*source*/) {}, [&](const auto& kernel) { LaunchOnHost(kernel, launcher); });
  return results;
}

constexpr int kTwoSpans = FusedCompareLayout::kShape.span + 3;

TEST(CompareFused, MatchesFloat64AtAnyEndOfTheVocabulary) {
  for (const int vocabulary : {3, 128, 257, kTwoSpans}) {
    SCOPED_TRACE(vocabulary);
    Model<Float16> reference(2, vocabulary, 16, vocabulary == 257, 1);
    Model<Float16> model(2, vocabulary, 8, vocabulary > 128, 2);
    reference.scale = model.scale = 0.125;
    ExpectComparison(FusedComparison(reference, model), reference, model);
  }
}

TEST(CompareFused, ARowDependsOnNeitherItsLaunchNorTheOrderOfTheThreads) {
  Model<Bfloat16> reference(67, 9, 8, false, 1);
  Model<Bfloat16> model(67, 9, 8, true, 2);
  reference.scale = model.scale = 0.125;
  const Results whole = FusedComparison(reference, model);
  ExpectComparison(whole, reference, model);
  const Results cut = FusedComparison(reference, model, /*bytes=*/40'000, EmulateReversed);
  EXPECT_EQ(cut.kl, whole.kl);
  EXPECT_EQ(cut.jsd, whole.jsd);
  EXPECT_EQ(cut.log_prob, whole.log_prob);
}

TEST(CompareFused, EqualModelsDoNotDivergeUnlessALogitIsNotFinite) {
  const Model<Bfloat16> sound(1, kTwoSpans, 8, true, 1);
  const Results found = FusedComparison(sound, sound);
  EXPECT_EQ(found.kl[0], 0);
  EXPECT_EQ(found.jsd[0], 0);
  Model<Bfloat16> damaged = sound;
  damaged.bias.back() = Narrow<Bfloat16>(NAN);
  EXPECT_TRUE(std::isnan(FusedComparison(sound, damaged).kl[0]));
}

TEST(CompareFused, TakesLongTilesWithinItsWorkspace) {
  const FusedCompareLayout layout(1'000'000, 151'936, kCompareWorkspaceBytes);
  EXPECT_EQ(layout.rows, 768);
  EXPECT_LE(layout.products() * sizeof(float) + layout.states() * sizeof(SoftmaxState),
            kCompareWorkspaceBytes);
}

}  // namespace
}  // namespace winnow::cuda
