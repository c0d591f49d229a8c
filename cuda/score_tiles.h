// All of the CUDA scoring path that is not a CUDA call: the tile loop, the indexing, the tails and
// the reduction. It compiles for the host too, where the tests run it under AddressSanitizer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "cuda/softmax_state.h"

namespace winnow::cuda {

inline constexpr int kScoreThreads = 256;  // of a block, which reduces one row of a tile
inline constexpr int kScoreStreams = 2;    // one multiplies while the other reduces

// The logits are scale * hidden * head'. T is float, Bfloat16 or Float16.
template <typename T>
struct ScoreProblem {
  const T* hidden;         // [tokens, width]
  const T* head;           // [vocabulary, width]
  const int64_t* targets;  // [tokens], each below `vocabulary`
  int64_t tokens;
  int64_t vocabulary;
  int64_t width;
  float scale;
  ScoreOutputs out;
};

// Smaller tiles, even those that stay in L2, make the products slower than they make the reduction
// faster.
struct TileShape {
  int64_t rows = 4096;
  int64_t columns = 8448;  // a multiple of 8, so that every row starts on 16 bytes
};

// What a row carries from one tile to the next.
struct RowProgress {
  SoftmaxState state;
  float target_logit;
};

template <typename T>
struct Tile {
  int stream;
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
  int64_t stride;
  T* logits;              // [rows, stride], not yet scaled
  RowProgress* progress;  // [rows]
};

// How the workspace is divided: for each stream in use, a tile and its rows' progress.
template <typename T>
struct WorkspaceLayout {
  WorkspaceLayout(const ScoreProblem<T>& problem, TileShape shape)
      : rows(std::min(shape.rows, problem.tokens)),
        stride(std::min(shape.columns, RoundUp(problem.vocabulary, 8))),
        tile_bytes(RoundUp(rows * stride * int64_t{sizeof(T)}, 256)),
        stream_bytes(tile_bytes + RoundUp(rows * int64_t{sizeof(RowProgress)}, 256)),
        bytes(stream_bytes * (problem.tokens > rows ? kScoreStreams : 1)) {}

  static int64_t RoundUp(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

  int64_t rows;
  int64_t stride;
  int64_t tile_bytes;
  int64_t stream_bytes;
  int64_t bytes;
};

// Calls `visit` on every tile. The tiles of one row share a stream and come in column order.
template <typename T, typename Visit>
void ForEachTile(const ScoreProblem<T>& problem, TileShape shape, void* workspace, Visit&& visit) {
  const WorkspaceLayout<T> layout(problem, shape);
  for (int64_t row = 0; row < problem.tokens; row += layout.rows) {
    const int stream = static_cast<int>(row / layout.rows % kScoreStreams);
    char* memory = static_cast<char*>(workspace) + stream * layout.stream_bytes;
    for (int64_t column = 0; column < problem.vocabulary; column += layout.stride) {
      visit(Tile<T>{stream, row, std::min(layout.rows, problem.tokens - row), column,
                    std::min(layout.stride, problem.vocabulary - column), layout.stride,
                    reinterpret_cast<T*>(memory),
                    reinterpret_cast<RowProgress*>(memory + layout.tile_bytes)});
    }
  }
}

// The state of a packet's first `count` logits. The loops have a fixed length so that they unroll.
template <typename T>
WINNOW_HOST_DEVICE SoftmaxState ScanPacket(const Packet<T>& packet, int count, int64_t column,
                                           float scale) {
  float logits[Packet<T>::kSize];
  for (int i = 0; i < Packet<T>::kSize; ++i) logits[i] = Widen(packet.values[i]) * scale;
  SoftmaxState state = {logits[0], 0, 0, 0, static_cast<int32_t>(column)};
  for (int i = 1; i < Packet<T>::kSize; ++i) {
    if (i < count && logits[i] > state.max) {
      state.max = logits[i];
      state.argmax = static_cast<int32_t>(column + i);
    }
  }
  for (int i = 0; i < Packet<T>::kSize; ++i) {
    if (i < count) {
      const float shifted = logits[i] - state.max;
      const float weight = expf(shifted);
      state.sum += weight;
      state.first += weight * shifted;
      state.second += weight * shifted * shifted;
    }
  }
  return state;
}

// Step one: each thread scans every kScoreThreads-th packet of its block's row.
template <typename T>
WINNOW_HOST_DEVICE SoftmaxState ScanRow(const Tile<T>& tile, int64_t row, int thread, float scale) {
  constexpr int kSize = Packet<T>::kSize;
  const auto* packets = reinterpret_cast<const Packet<T>*>(tile.logits + row * tile.stride);
  SoftmaxState state = EmptyState();
  for (int64_t index = thread; index * kSize < tile.columns; index += kScoreThreads) {
    const int64_t left = tile.columns - index * kSize;
    const Packet<T> packet = packets[index];
    state = Merge(state, ScanPacket(packet, left < kSize ? static_cast<int>(left) : kSize,
                                    tile.first_column + index * kSize, scale));
  }
  return state;
}

// Step two, for `half` from kScoreThreads / 2 down to 1, with a barrier before each.
WINNOW_HOST_DEVICE void MergeHalves(SoftmaxState* states, int half, int thread) {
  if (thread < half) states[thread] = Merge(states[thread], states[thread + half]);
}

// Step three, on one thread: adds the tile to the row, and after its last tile writes the scores.
template <typename T>
WINNOW_HOST_DEVICE void FoldRow(const ScoreProblem<T>& problem, const Tile<T>& tile, int64_t row,
                                const SoftmaxState& state) {
  RowProgress progress =
      tile.first_column == 0 ? RowProgress{EmptyState(), NAN} : tile.progress[row];
  progress.state = Merge(progress.state, state);
  const int64_t target = problem.targets[tile.first_row + row] - tile.first_column;
  if (target >= 0 && target < tile.columns) {
    progress.target_logit = Widen(tile.logits[row * tile.stride + target]) * problem.scale;
  }
  tile.progress[row] = progress;
  if (tile.first_column + tile.columns == problem.vocabulary) {
    FinishRow(progress.state, progress.target_logit, tile.first_row + row, problem.out);
  }
}

}  // namespace winnow::cuda
