// Scores one model: a library multiplies tiles of logits, and a kernel reduces each tile's rows.
//
// The tile loops take their `lanes` as a template parameter, so that they also run on the host.
// Work on a lane is in order, and the lanes run side by side. They have:
//
//   void Multiply(int lane, const TileProduct<T>& product);
//   void Run(int lane, const Kernel& kernel);
#pragma once

#include <algorithm>

#include "cuda/score_scan.h"

namespace winnow::cuda {

inline constexpr int kScoreLanes = 2;  // one multiplies while the other reduces

// Describes the product out = x * transpose(weight), accumulated and stored in float32.
template <typename T>
struct TileProduct {
  const T* x;       // [rows, width]
  const T* weight;  // [columns, width]
  float* out;       // [rows, stride]
  int64_t rows;
  int64_t columns;
  int64_t width;
  int64_t stride;
};

// The size of a tile of logits, in tokens by vocabulary entries. The default is tuned for scoring
// one model: smaller tiles, even those that stay in L2, slow the products more than they speed up
// the reduction.
struct TileShape {
  int64_t rows = 4096;
  int64_t columns = 8448;  // a multiple of 8, or the whole vocabulary
};

// How a workspace is divided: each lane in use has a tile for each model.
struct TileLayout {
  TileLayout(int64_t tokens, int64_t vocabulary, TileShape shape, int models)
      : rows(std::min(shape.rows, tokens)),
        columns(std::min(shape.columns, vocabulary)),
        stride(StrideFor(columns)),
        elements(rows * stride * models * (tokens > rows ? kScoreLanes : 1)) {}

  // Returns a row stride, in elements, that keeps every row 256-byte aligned. Tiles of different
  // alignment could make cuBLAS multiply them in different ways.
  static int64_t StrideFor(int64_t columns) { return DivideUp(columns, 128) * 128; }

  int64_t rows;
  int64_t columns;
  int64_t stride;
  int64_t elements;  // of the whole workspace
};

// A rectangle of the [tokens, vocabulary] product of a model's hidden states and output head.
struct Tile {
  float* products;  // [rows, stride]
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
  int64_t stride;

  WINNOW_HOST_DEVICE RowPart Row(int64_t row) const {
    return {products + row * stride, static_cast<int>(first_column), static_cast<int>(columns)};
  }
};

// Queues the products that fill `tile` on a lane. cuBLAS is fastest on multiples of 8 columns, so
// any remaining columns get a product of their own.
template <typename Lanes, typename T>
void FillTile(Lanes& lanes, int lane, const ScoredModel<T>& model, const Tile& tile) {
  const auto fill = [&](int64_t begin, int64_t end) {
    if (begin == end) return;
    lanes.Multiply(lane, TileProduct<T>{model.hidden + tile.first_row * model.width,
                                        model.weight + (tile.first_column + begin) * model.width,
                                        tile.products + begin, tile.rows, end - begin, model.width,
                                        tile.stride});
  };
  fill(0, tile.columns / 8 * 8);
  fill(tile.columns / 8 * 8, tile.columns);
}

// Merges each row of a tile into the state carried from earlier tiles, and writes the row's scores
// after its last tile. A warp handles one row.
template <typename T>
struct ReduceTile {
  static constexpr int kRows = 4;
  static constexpr int kThreads = kRows * kWarp;
  static constexpr int kResidentBlocks = 10;  // so that an A100 takes a whole tile at once
  struct Shared {};

  ScoreProblem<T> problem;
  Tile tile;
  ScannedRow* carried;  // [tokens], from one tile of a row to the next

  int64_t blocks() const { return DivideUp(tile.rows, kRows); }

  template <typename Thread>
  WINNOW_DEVICE void operator()(Thread& thread, Shared& /*shared*/) const {
    const int64_t in_tile = thread.block() * kRows + thread.warp();
    if (in_tile >= tile.rows) return;
    const RowPart part = tile.Row(in_tile);
    const SoftmaxState state = ScanPart<kWarp>(thread, thread.lane(), part, problem.model);
    if (thread.lane() != 0) return;

    const int64_t row = tile.first_row + in_tile;
    const ScannedRow before = tile.first_column == 0 ? ScannedRow{EmptyState(), NAN} : carried[row];
    const ScannedRow scanned = {
        MergeStates(before.state, state),
        LogitAt(part, problem.model, problem.targets[row], before.target_logit)};
    if (tile.first_column + tile.columns < problem.vocabulary) {
      carried[row] = scanned;
    } else {
      FinishRow(scanned, row, problem.out);
    }
  }
};

// Queues the scoring of the whole problem on `lanes`. `layout` must be for one model. `carried` is
// scratch, [tokens]. `workspace` has layout.elements elements and is 256-byte aligned. The tiles of
// a row share a lane, and run in the order of their columns.
template <typename Lanes, typename T>
void ScoreInTiles(Lanes& lanes, const ScoreProblem<T>& problem, const TileLayout& layout,
                  ScannedRow* carried, float* workspace) {
  for (int64_t row = 0; row < problem.tokens; row += layout.rows) {
    const int lane = static_cast<int>(row / layout.rows % kScoreLanes);
    for (int64_t column = 0; column < problem.vocabulary; column += layout.columns) {
      const Tile tile{workspace + lane * layout.rows * layout.stride,        row,
                      std::min(layout.rows, problem.tokens - row),           column,
                      std::min(layout.columns, problem.vocabulary - column), layout.stride};
      FillTile(lanes, lane, problem.model, tile);
      lanes.Run(lane, ReduceTile<T>{problem, tile, carried});
    }
  }
}

}  // namespace winnow::cuda
