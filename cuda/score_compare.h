// Scores a model and compares it with a reference. JSD needs both normalisers first, so a tile
// spans the vocabulary. One kernel reads each pair of rows twice, or once if the product that
// filled them has scanned them too.
#pragma once

#include "cuda/score_divergence.h"
#include "cuda/score_tiles.h"

namespace winnow::cuda {

// The inputs and outputs of CompareInTiles() and CompareFused().
template <typename T>
struct CompareProblem {
  ScoredModel<T> models[2];  // the reference, then the model
  const int64_t* targets;    // [tokens], each below `vocabulary`
  int64_t tokens;
  int64_t vocabulary;
  CompareOutputs out;
};

// The largest workspace of a comparison. It holds four tiles of 384 rows of 151,936 logits, or two
// of 768. With fewer rows, a product is bound by reading the output head.
inline constexpr int64_t kCompareWorkspaceBytes = int64_t{896} << 20;

// Returns the bytes of workspace that a comparison uses when `memory` bytes are available.
inline int64_t CompareWorkspaceWithin(int64_t memory) {
  return std::min(kCompareWorkspaceBytes, memory / 8);
}

// Returns how many rows of `row_bytes` fit in a workspace of `bytes`: at least 1, at most 4,096,
// and a multiple of 128 if there are that many.
inline int64_t ComparedRows(int64_t row_bytes, int64_t bytes) {
  const int64_t rows = std::clamp<int64_t>(bytes / row_bytes, 1, 4096);
  return rows < 128 ? rows : rows / 128 * 128;
}

// Returns the shape of the largest full-vocabulary tile for CompareInTiles() within `bytes`.
inline TileShape ComparedShape(int64_t vocabulary, int64_t bytes) {
  const int64_t row_bytes = TileLayout::StrideFor(vocabulary) * int64_t{sizeof(float)};
  return {ComparedRows(2 * kScoreLanes * row_bytes, bytes), vocabulary};
}

// A row's log-probabilities are (logits - max) - log_sum.
struct Normaliser {
  float max;
  float log_sum;
};

// Adds the KL and JSD terms of N vocabulary entries to `sums`. cuda/score_divergence.h has the
// formulas.
template <int N>
WINNOW_DEVICE void AddTerms(Divergence& sums, const Packet<float, N>& reference_logits,
                            Normaliser p, const Packet<float, N>& logits, Normaliser q) {
  Divergence part = {0, 0};
  WINNOW_UNROLL
  for (int i = 0; i < N; ++i) {
    const float shifted_p = reference_logits.values[i] - p.max;
    const float shifted_q = logits.values[i] - q.max;
    const float gap = (shifted_p - shifted_q) - (p.log_sum - q.log_sum);
    const float larger = FastExp2(fmaxf(fmaf(shifted_p, kLog2OfE, -p.log_sum * kLog2OfE),
                                        fmaf(shifted_q, kLog2OfE, -q.log_sum * kLog2OfE)));
    const float size = fabsf(gap);
    const float square = gap * gap;
    const float t = FastExp2(-size * kLog2OfE);
    const bool near = size < kSeriesGap;

    const float share = gap > 0 ? 1 : t;  // p / larger
    float kl_series = KlSeries(kKlTerms - 1);
    WINNOW_UNROLL
    for (int k = kKlTerms - 2; k >= 0; --k) kl_series = kl_series * gap + KlSeries(k);
    const float kl_near = share * square * kl_series;
    const float kl_far = share * gap - copysignf(1 - t, gap);
    part.kl += larger * (near ? kl_near : kl_far);

    const float both = 1 + t;  // (p + q) / larger
    float jsd_series = JsdSeries(kJsdTerms - 1);
    WINNOW_UNROLL
    for (int k = kJsdTerms - 2; k >= 0; --k) jsd_series = jsd_series * square + JsdSeries(k);
    const float jsd_near = both * square * jsd_series;
    const float jsd_far = both * FastLog2(both * 0.5F) * (-1 / kLog2OfE) - t * size;
    part.twice_jsd += larger * (near ? jsd_near : jsd_far);
  }
  sums.kl += part.kl;
  sums.twice_jsd += part.twice_jsd;
}

// Writes the scores and divergences of a pair of tiles. A block handles one row of both. Each half
// of the block scans one model, through the same instructions, so that equal logits get equal
// normalisers. The whole block then sums the divergences.
template <typename T>
struct CompareRows {
  static constexpr int kThreads = 512;
  static constexpr int kResidentBlocks = 2;  // so that one can load while the other computes
  static constexpr int kWarps = kThreads / kWarp;
  static constexpr int kHalf = kThreads / 2;
  struct Shared {
    SoftmaxState states[kWarps];
    ScannedRow scanned[2];
    Normaliser normalisers[2];
    Divergence sums[kWarps];
  };

  CompareProblem<T> problem;
  Tile tiles[2];
  // If `spans` is not 0, each tile has been scanned already, in that many spans of its columns.
  const SoftmaxState* span_states[2];  // [spans, the tile's rows]
  int64_t spans;

  int64_t blocks() const { return tiles[0].rows; }

  template <typename Thread>
  WINNOW_DEVICE void operator()(Thread& thread, Shared& shared) const {
    Scan(thread, shared);
    thread.Sync();
    const auto& [reference, model] = problem.models;
    const Divergence own = reference.IsBare() && model.IsBare()
                               ? SumShare(thread, shared, reference.Bare(), model.Bare())
                               : SumShare(thread, shared, reference, model);
    const Divergence of_warp = {WarpSum(thread, own.kl), WarpSum(thread, own.twice_jsd)};
    if (thread.lane() == 0) shared.sums[thread.warp()] = of_warp;
    thread.Sync();
    if (thread.index() != 0) return;
    Divergence sums = {0, 0};
    for (const Divergence& part : shared.sums) {
      sums.kl += part.kl;
      sums.twice_jsd += part.twice_jsd;
    }
    FinishComparison(shared.scanned[0], shared.scanned[1], sums,
                     tiles[0].first_row + thread.block(), problem.out);
  }

 private:
  // Fills `scanned` and `normalisers`.
  template <typename Thread>
  WINNOW_DEVICE void Scan(Thread& thread, Shared& shared) const {
    const int side = thread.index() / kHalf;
    const int scanner = thread.index() % kHalf;
    const ScoredModel<T> model = problem.models[side];
    const RowPart part = tiles[side].Row(thread.block());
    SoftmaxState state = spans == 0 ? ScanPart<kHalf>(thread, scanner, part, model)
                                    : MergeShare(thread, scanner, side);
    if (thread.lane() == 0) shared.states[thread.warp()] = state;
    thread.Sync();
    if (scanner != 0) return;
    for (int i = 1; i < kWarps / 2; ++i)
      state = MergeStates(state, shared.states[thread.warp() + i]);
    const int64_t target = problem.targets[tiles[0].first_row + thread.block()];
    shared.scanned[side] = {state, LogitAt(part, model, target, NAN)};
    shared.normalisers[side] = {state.max, logf(state.sum)};
  }

  // Gives lane 0 of each warp the state of that warp's share of the row's spans.
  template <typename Thread>
  WINNOW_DEVICE SoftmaxState MergeShare(Thread& thread, int scanner, int side) const {
    SoftmaxState state = EmptyState();
    for (int64_t span = scanner; span < spans; span += kHalf) {
      state = MergeStates(state, span_states[side][span * tiles[0].rows + thread.block()]);
    }
    return EndScan<kWarp>(thread, state);
  }

  // Returns one thread's part of the row's divergence. Starts from the row's end, which a scan
  // has left in L2, and loads each pair of packets one step ahead.
  template <typename Thread>
  WINNOW_DEVICE Divergence SumShare(Thread& thread, const Shared& shared,
                                    const ScoredModel<T>& reference,
                                    const ScoredModel<T>& model) const {
    constexpr int kSize = Packet<float>::kSize;
    constexpr int kStep = kThreads * kSize;
    const float* reference_row = tiles[0].Row(thread.block()).products;
    const float* model_row = tiles[1].Row(thread.block()).products;
    const Normaliser p = shared.normalisers[0];
    const Normaliser q = shared.normalisers[1];
    Divergence sums = {0, 0};
    const auto add = [&](const auto& of_reference, const auto& of_model, int column) {
      AddTerms(sums, LogitsOf(of_reference, reference, column), p,
               LogitsOf(of_model, model, column), q);
    };

    const int columns = static_cast<int>(problem.vocabulary);
    const int whole = columns / kSize * kSize;
    const int tail = whole + thread.index();
    if (tail < columns) add(Load<1>(reference_row + tail), Load<1>(model_row + tail), tail);
    int at = whole - (thread.index() + 1) * kSize;
    if (at < 0) return sums;
    Packet<float> next_reference = Load<kSize>(reference_row + at);
    Packet<float> next_model = Load<kSize>(model_row + at);
    for (; at >= 0; at -= kStep) {
      const Packet<float> of_reference = next_reference;
      const Packet<float> of_model = next_model;
      const int next = at >= kStep ? at - kStep : at;
      next_reference = Load<kSize>(reference_row + next);
      next_model = Load<kSize>(model_row + next);
      add(of_reference, of_model, at);
    }
    return sums;
  }
};

// Queues the whole comparison on `lanes`. `layout` must be for two models, with tiles that span the
// vocabulary. `workspace` has layout.elements elements and is 256-byte aligned.
template <typename Lanes, typename T>
void CompareInTiles(Lanes& lanes, const CompareProblem<T>& problem, const TileLayout& layout,
                    float* workspace) {
  for (int64_t row = 0; row < problem.tokens; row += layout.rows) {
    const int lane = static_cast<int>(row / layout.rows % kScoreLanes);
    CompareRows<T> kernel{problem, {}};
    for (int side = 0; side < 2; ++side) {
      kernel.tiles[side] = {workspace + (2 * lane + side) * layout.rows * layout.stride,
                            row,
                            std::min(layout.rows, problem.tokens - row),
                            0,
                            problem.vocabulary,
                            layout.stride};
      FillTile(lanes, lane, problem.models[side], kernel.tiles[side]);
    }
    lanes.Run(lane, kernel);
  }
}

}  // namespace winnow::cuda
