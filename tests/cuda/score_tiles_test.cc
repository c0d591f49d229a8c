// Runs the CUDA scoring path on the host, thread by thread, with a plain product in place of
// cuBLAS.

#include "cuda/score_tiles.h"

#include <array>
#include <bit>
#include <memory>
#include <random>
#include <vector>

#include <gtest/gtest.h>

namespace winnow::cuda {
namespace {

template <typename T>
float Dot(const ScoreProblem<T>& problem, int64_t row, int64_t column) {
  float sum = 0;
  for (int64_t k = 0; k < problem.width; ++k) {
    sum += Widen(problem.hidden[row * problem.width + k]) *
           Widen(problem.head[column * problem.width + k]);
  }
  return sum;
}

template <typename T>
void Emulate(const ScoreProblem<T>& problem, TileShape shape) {
  // Of the exact size, for the sanitizer, and full of NaNs.
  const int64_t bytes = WorkspaceLayout<T>(problem, shape).bytes;
  const std::unique_ptr<void, decltype(&free)> workspace(aligned_alloc(256, bytes), free);
  std::memset(workspace.get(), 0xFF, bytes);
  ForEachTile(problem, shape, workspace.get(), [&](const Tile<T>& tile) {
    for (int64_t row = 0; row < tile.rows; ++row) {
      for (int64_t column = 0; column < tile.columns; ++column) {
        tile.logits[row * tile.stride + column] =
            Narrow<T>(Dot(problem, tile.first_row + row, tile.first_column + column));
      }
    }
    for (int64_t row = 0; row < tile.rows; ++row) {
      std::array<SoftmaxState, kScoreThreads> states{};
      for (int thread = 0; thread < kScoreThreads; ++thread) {
        states[thread] = ScanRow(tile, row, thread, problem.scale);
      }
      for (int half = kScoreThreads / 2; half > 0; half /= 2) {
        for (int thread = 0; thread < kScoreThreads; ++thread) {
          MergeHalves(states.data(), half, thread);
        }
      }
      FoldRow(problem, tile, row, states[0]);
    }
  });
}

template <typename T>
void ExpectRowMatchesFloat64(const ScoreProblem<T>& problem, int64_t row) {
  std::vector<double> logits(problem.vocabulary);
  for (int64_t i = 0; i < problem.vocabulary; ++i) logits[i] = Dot(problem, row, i) * problem.scale;
  const auto top = std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - *top);
  const double normaliser = *top + std::log(sum);
  double mean = 0;
  double square = 0;
  for (const double logit : logits) {
    mean += std::exp(logit - normaliser) * (logit - normaliser);
    square += std::exp(logit - normaliser) * (logit - normaliser) * (logit - normaliser);
  }
  EXPECT_NEAR(problem.out.log_prob[row], logits[problem.targets[row]] - normaliser, 1e-5);
  EXPECT_NEAR(problem.out.entropy[row], -mean, 1e-5);
  EXPECT_NEAR(problem.out.variance[row], square - mean * mean, 1e-5);
  EXPECT_EQ(problem.out.argmax[row], top - logits.begin());
}

template <typename T>
void Check(int64_t tokens, int64_t vocabulary, TileShape shape) {
  SCOPED_TRACE(testing::Message() << tokens << " x " << vocabulary);
  constexpr int64_t kWidth = 3;
  std::mt19937 random(vocabulary);
  const auto values = [&](int64_t rows) {
    std::vector<T> matrix(rows * kWidth);
    for (T& value : matrix) value = Narrow<T>(static_cast<float>(random() % 13) / 2 - 3);
    return matrix;
  };
  const std::vector<T> hidden = values(tokens);
  const std::vector<T> head = values(vocabulary);
  std::vector<int64_t> targets(tokens, vocabulary - 1);
  for (int64_t row = 1; row < tokens; ++row) targets[row] = (row - 1) * shape.columns % vocabulary;
  std::vector<float> log_prob(tokens, NAN);
  std::vector<float> entropy(tokens, NAN);
  std::vector<float> variance(tokens, NAN);
  std::vector<int64_t> argmax(tokens, -1);
  const ScoreProblem<T> problem{
      hidden.data(),  head.data(),
      targets.data(), tokens,
      vocabulary,     kWidth,
      0.75F,          {log_prob.data(), entropy.data(), variance.data(), argmax.data()}};
  Emulate(problem, shape);
  for (int64_t row = 0; row < tokens; ++row) ExpectRowMatchesFloat64(problem, row);
}

template <typename T>
class ScoreTiles : public testing::Test {};
using Types = testing::Types<float, Bfloat16, Float16>;
TYPED_TEST_SUITE(ScoreTiles, Types);

TYPED_TEST(ScoreTiles, MatchFloat64) {
  Check<TypeParam>(1, 1, {});
  Check<TypeParam>(3, 49'155, {});
  Check<TypeParam>(2, 2 * 8'448, {});
  Check<TypeParam>(11, 37, {4, 16});
  Check<TypeParam>(8, 9, {4, 8});
}

TEST(ScoreTiles, CoverMoreThanTwoBillionLogitsOnceInBoundedMemory) {
  const ScoreProblem<Bfloat16> problem{.tokens = 16'385, .vocabulary = 151'936};
  const int64_t bytes = WorkspaceLayout<Bfloat16>(problem, {}).bytes;
  EXPECT_LT(bytes, 133 << 20);
  const std::unique_ptr<void, decltype(&free)> workspace(malloc(bytes), free);
  int64_t logits = 0;
  ForEachTile(problem, {}, workspace.get(),
              [&](const Tile<Bfloat16>& tile) { logits += tile.rows * tile.columns; });
  EXPECT_EQ(logits, int64_t{16'385} * 151'936);
}

}  // namespace
}  // namespace winnow::cuda
