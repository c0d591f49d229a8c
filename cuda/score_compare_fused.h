// Compares two models on Hopper. The fused scoring kernel multiplies, finds the normalisers and
// keeps its products, so that the divergences need to read those only once.
#pragma once

#include "cuda/score_compare.h"
#include "cuda/score_fused.h"

namespace winnow::cuda {

// How CompareFused() divides its work and its workspace, which has a tile of products and their
// softmax states for each model. A row's results do not depend on `bytes`.
struct FusedCompareLayout {
  // A launch has few rows, so its spans are shorter than those of scoring. At a vocabulary of
  // 151,936, 768 rows then give each of an H100's 132 multiprocessors three blocks.
  static constexpr FusedShape kShape = {9 * ProductShare::kColumns};

  FusedCompareLayout(int64_t tokens, int64_t vocabulary, int64_t bytes)
      : stride(TileLayout::StrideFor(vocabulary)), spans(kShape.Spans(vocabulary)) {
    const auto row_bytes =
        static_cast<int64_t>(stride * sizeof(float) + spans * sizeof(SoftmaxState));
    rows = std::min(tokens, ComparedRows(2 * row_bytes, bytes));
  }

  int64_t products() const { return 2 * rows * stride; }
  int64_t states() const { return 2 * rows * spans; }

  int64_t stride;
  int64_t spans;
  int64_t rows;
};

// Returns the scoring of one side of a comparison: 0 for the reference, and 1 for the model. Only
// its targets' logits have a place to go, which FinishComparison() later overwrites.
template <typename T>
ScoreProblem<T> SideOf(const CompareProblem<T>& problem, int side) {
  return {problem.models[side],
          problem.targets,
          problem.tokens,
          problem.vocabulary,
          {problem.out.scores.log_prob}};
}

// Returns whether CompareFused() can take the problem.
template <typename T>
bool CanFuse(const CompareProblem<T>& problem) {
  return CanFuse(SideOf(problem, 0)) && CanFuse(SideOf(problem, 1));
}

// Queues a comparison for which CanFuse() holds. `products` is 16-byte aligned, and it and `states`
// have the sizes that `layout` gives. `map` and `run` are as for ScoreFused().
template <typename T, typename Map, typename Run>
void CompareFused(const CompareProblem<T>& problem, const FusedCompareLayout& layout,
                  float* products, SoftmaxState* states, const Map& map, const Run& run) {
  ScanSpans<T, /*kKeeps=*/true> scans[2];
  for (int side = 0; side < 2; ++side) {
    scans[side] = MakeScan<true>(SideOf(problem, side), FusedCompareLayout::kShape,
                                 states + side * layout.rows * layout.spans, map);
    scans[side].kept = products + side * layout.rows * layout.stride;
    scans[side].stride = layout.stride;
  }
  CompareRows<T> compare{problem, {}, {scans[0].states, scans[1].states}, layout.spans};
  for (int64_t row = 0; row < problem.tokens; row += layout.rows) {
    const int64_t rows = std::min(layout.rows, problem.tokens - row);
    for (int side = 0; side < 2; ++side) {
      scans[side].first_row = static_cast<int>(row);
      scans[side].rows = static_cast<int>(rows);
      run(scans[side]);
      compare.tiles[side] = {scans[side].kept, row, rows, 0, problem.vocabulary, layout.stride};
    }
    run(compare);
  }
}

}  // namespace winnow::cuda
