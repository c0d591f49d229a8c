#include "strategy/repairing/walk_sample.h"

#include <numeric>

#include <gtest/gtest.h>

#include "strategy/narrowing/openers.h"

namespace winnow {
namespace {

TEST(WalkTokens, GiveUpTheSampledOnesFirst) {
  const WalkTokens wanted{.given = 4'096, .sampled = 12'288, .openers = 128};
  for (int64_t count = kLeastSample; count <= 32'768; count *= 2) {
    const WalkTokens fewer = wanted.Within(count);
    EXPECT_EQ(fewer.total(), std::min(count, wanted.total()));
    EXPECT_GT(fewer.openers, 0);
    EXPECT_TRUE(fewer.sampled == 0 || fewer.given == wanted.given);
  }
}

TEST(Openers, GoToTheSourcesByTheirTokens) {
  Sample sample{{Tokens(1), Tokens(1), Tokens(1), Tokens(97)}, {0, 0, 0, 1}};
  AddOpeners(sample, 4, ReadModelConfig(WINNOW_SOURCE_DIR "/models/pocket-moe"));
  sample.Take(100);
  EXPECT_EQ(sample.sequences, (std::vector<Tokens>{{512}, {1'536}, {2'560}, {3'584}}));
  EXPECT_EQ(sample.sources, (std::vector<size_t>{0, 1, 1, 1}));
}

TEST(WalkSample, ContinuesOnlyTheTokensThatAreFitted) {
  // All ids differ, so an excerpt tells where it is from. Each sequence is a source.
  Sample data{{Tokens(128), Tokens(128)}, {0, 1}};
  std::iota(data.sequences[0].begin(), data.sequences[0].end(), 1'000);
  std::iota(data.sequences[1].begin(), data.sequences[1].end(), 2'000);
  const PlanInputs inputs{std::make_shared<Checkpoint>(WINNOW_SOURCE_DIR "/models/pocket-moe")};
  const Treatment treatment{.repair = RepairOf(MakeMethod("reap:refit=true").options)};
  const auto [sample, trained] =
      DrawWalkSample(data, {.given = 256, .sampled = 450}, treatment, 0, inputs);

  EXPECT_EQ(trained, 240 + 450);
  EXPECT_EQ(sample.sources, (std::vector<size_t>{0, 1, 0, 0, 1, 1, 0, 1}));
  // The first 8 tokens of each source are held out, and the other 120 give two excerpts of 15.
  for (size_t index = 2; const int first : {1'008, 1'068, 2'008, 2'068}) {
    const Tokens& sequence = sample.sequences.at(index++);
    Tokens excerpt(15);
    std::iota(excerpt.begin(), excerpt.end(), first);
    EXPECT_EQ(Tokens(sequence.begin(), sequence.begin() + 15), excerpt);
    EXPECT_EQ(sequence.size(), first == 2'068 ? 90 : 120);
  }
}

}  // namespace
}  // namespace winnow
