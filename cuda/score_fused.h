// Scores one model on Hopper. The logits are reduced in the registers that the tensor cores sum
// them in, so they need not reach memory.
#pragma once

#include <algorithm>

#include "cuda/hopper.h"
#include "cuda/score_scan.h"

namespace winnow::cuda {

// How ScoreFused() divides its work. Only `span` can change a row's results.
struct FusedShape {
  // Vocabulary columns per block, a multiple of ProductShare::kColumns. It is long enough to hide
  // the start of the block's copies, and short enough that the last blocks leave few
  // multiprocessors idle.
  int span = 16 * ProductShare::kColumns;
  // Blocks that run at the same time share this many tiles of rows, which then stay in L2.
  int group = 16;
  int rows = 16'384;  // of a launch, which bounds the workspace

  int64_t Spans(int64_t vocabulary) const { return DivideUp(vocabulary, span); }
  // Returns the number of SoftmaxStates that the workspace of ScoreFused() must hold.
  int64_t WorkspaceFor(int64_t tokens, int64_t vocabulary) const {
    return Spans(vocabulary) * std::min<int64_t>(tokens, rows);
  }
};

// Returns whether ScoreFused() can take the problem: it is not empty, and the rows of its hidden
// states and weight are 16-byte aligned. T is Bfloat16 or Float16.
template <typename T>
bool CanFuse(const ScoreProblem<T>& problem) {
  const ScoredModel<T>& model = problem.model;
  return std::min({problem.tokens, problem.vocabulary, model.width}) > 0 &&
         WholePackets(model.width, model.hidden, model.weight);
}

// Computes the softmax state of each row over each span of the vocabulary, and leaves the target's
// logit in out.log_prob. A block handles one tile of rows and one span. One thread copies boxes
// into a ring of stages, and two sets of four warps each multiply and reduce half of the rows.
// If kKeeps, they also write their products to `kept`.
template <typename T, bool kKeeps = false>
struct ScanSpans {
  static constexpr int kSets = 2;
  static constexpr int kRows = kSets * ProductShare::kRows;
  static constexpr int kColumns = ProductShare::kColumns;
  static constexpr int kStages = 4;
  static constexpr int kThreads = (1 + kSets) * ProductShare::kThreads;
  static constexpr int kResidentBlocks = 1;  // so each thread starts with 168 registers
  static constexpr size_t kSharedLimit = kHopperSharedBytes;

  struct Stage {
    Box<T, kRows> hidden;
    Box<T, kColumns> weight;
  };
  // Step s uses stage s % kStages, in phase s / kStages of its barriers.
  struct Shared {
    Stage stages[kStages];
    Barrier filled[kStages];
    Barrier emptied[kStages];
  };

  BoxSource<T, kRows> hidden;
  BoxSource<T, kColumns> weight;
  ScoreProblem<T> problem;
  FusedShape shape;
  SoftmaxState* states;  // [spans, rows]
  int first_row;
  int rows;
  float* kept;     // [rows, stride], 8-byte aligned
  int64_t stride;  // even

  int64_t blocks() const { return DivideUp(rows, kRows) * shape.Spans(problem.vocabulary); }

  template <typename Thread>
  WINNOW_DEVICE void operator()(Thread& thread, Shared& shared) const {
    Hopper<Thread> hopper(thread);
    if (thread.index() < kStages) {
      hopper.Init(shared.filled[thread.index()], 1);
      hopper.Init(shared.emptied[thread.index()], kSets * ProductShare::kThreads / kWarp);
    }
    thread.Sync();
    // The shuffle shows the compiler that a warp does not diverge here.
    const int set = thread.Shuffle(thread.index() / ProductShare::kThreads, 0);
    const Work work = WorkOf(static_cast<int>(thread.block()));
    if (set == 0) {
      hopper.template GiveUpRegisters<40>();
      if (thread.warp() == 0) Fill(thread, hopper, shared, work);
    } else {
      hopper.template TakeRegisters<232>();
      Scan(thread, hopper, shared, work, (set - 1) * ProductShare::kRows);
    }
  }

 private:
  struct Work {
    int row;  // the first, within the launch
    int span;
    int begin;  // of the columns
    int end;
  };

  // Blocks go through a group's tiles first, then the spans, then the groups.
  WINNOW_DEVICE Work WorkOf(int block) const {
    const auto tiles = static_cast<int>(DivideUp(rows, kRows));
    const int of_group = shape.group * static_cast<int>(DivideUp(weight.rows, shape.span));
    const int first_tile = block / of_group * shape.group;
    const int side_by_side = Min(shape.group, tiles - first_tile);
    const int span = block % of_group / side_by_side;
    return {(first_tile + block % of_group % side_by_side) * kRows, span, span * shape.span,
            Min((span + 1) * shape.span, weight.rows)};
  }

  template <typename Thread>
  WINNOW_DEVICE void Fill(Thread& thread, Hopper<Thread>& hopper, Shared& shared,
                          const Work& work) const {
    int step = 0;
    for (int column = work.begin; column < work.end; column += kColumns) {
      for (int depth = 0; depth < hidden.width; depth += kBoxWidth, ++step) {
        Stage& stage = shared.stages[step % kStages];
        Barrier& filled = shared.filled[step % kStages];
        hopper.AwaitOrTrap(shared.emptied[step % kStages], step / kStages - 1);
        thread.SyncWarp();  // a lane that fell two phases behind would wait for ever
        if (thread.lane() == 0) {
          hopper.Arrive(filled, sizeof stage);
          hopper.Copy(hidden, first_row + work.row, depth, stage.hidden, filled);
          hopper.Copy(weight, column, depth, stage.weight, filled);
        }
      }
    }
    // It stays to the end, so that a block that hangs is an error.
    --step;
    hopper.AwaitOrTrap(shared.emptied[step % kStages], step / kStages);
  }

  // Takes the next steps, all of one product's depth. Each starts before the last has ended.
  template <typename Thread>
  WINNOW_DEVICE void Multiply(Thread& thread, Hopper<Thread>& hopper, Shared& shared, int in_tile,
                              int& step, ProductShare& share) const {
    const auto release_previous = [&] {
      if (thread.lane() == 0) hopper.Arrive(shared.emptied[(step - 1) % kStages]);
    };
    for (int depth = 0; depth < hidden.width; depth += kBoxWidth, ++step) {
      const Stage& stage = shared.stages[step % kStages];
      hopper.Await(shared.filled[step % kStages], step / kStages);
      hopper.StartProduct(stage.hidden, in_tile, stage.weight, /*add=*/depth > 0, share);
      hopper.template AwaitProducts<1>(share);
      if (depth > 0) release_previous();
      thread.SyncWarp();
    }
    hopper.template AwaitProducts<0>(share);
    release_previous();
  }

  template <typename Thread>
  WINNOW_DEVICE void Scan(Thread& thread, Hopper<Thread>& hopper, Shared& shared, const Work& work,
                          int in_tile) const {
    RowScan scans[2];
    WINNOW_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = work.row + in_tile + ProductShare::Row(thread.index(), half);
      const int64_t target = row < rows ? problem.targets[first_row + row] : -1;
      scans[half] = {StartScan(), row, static_cast<int>(target)};
    }
    ProductShare share = {};
    int step = 0;
    for (int column = work.begin; column < work.end; column += kColumns) {
      Multiply(thread, hopper, shared, in_tile, step, share);
      const int own = column + ProductShare::Column(thread.index(), 0);
      if constexpr (kKeeps) Keep(share, own, scans);
      if (problem.model.IsBare() && column + kColumns <= work.end) {
        Reduce</*kWhole=*/true>(share, problem.model.Bare(), own, scans);
      } else {
        Reduce</*kWhole=*/false>(share, problem.model, own, scans);
      }
    }
    WINNOW_UNROLL
    for (const RowScan& scan : scans) {
      const SoftmaxState state = EndScan<4>(thread, scan.state);
      if (thread.lane() % 4 == 0 && scan.row < rows) {
        states[int64_t{work.span} * rows + scan.row] = state;
      }
    }
  }

  struct RowScan {
    SoftmaxState state;
    int row;  // within the launch
    int target;
  };

  // Writes a share to its two rows of `kept`. `own` is its first column. Four lanes together fill a
  // sector of 32 bytes.
  WINNOW_DEVICE void Keep(ProductShare& share, int own, const RowScan* scans) const {
    WINNOW_UNROLL
    for (int half = 0; half < 2; ++half) {
      if (scans[half].row >= rows) continue;
      float* const products = kept + scans[half].row * stride + own;
      WINNOW_UNROLL
      for (int i = 0; i < ProductShare::kSize / 2; i += 2) {
        const int offset = ProductShare::Column(0, i);
        if (own + offset >= weight.rows) continue;
        Store(products + offset, Packet<float, 2>{{share.At(half, i), share.At(half, i + 1)}});
      }
    }
  }

  // Adds a share to its two rows. `own` is its first column; unless kWhole, some may lie past the
  // vocabulary.
  template <bool kWhole>
  WINNOW_DEVICE void Reduce(ProductShare& share, const ScoredModel<T>& model, int own,
                            RowScan* scans) const {
    constexpr int kAtOnce = 16;
    const auto offset = [](int i) { return ProductShare::Column(0, i); };
    WINNOW_UNROLL
    for (int part = 0; part < ProductShare::kSize / kAtOnce; ++part) {
      RowScan& scan = scans[part % 2];
      const int first = part / 2 * kAtOnce;
      const int column = own + offset(first);
      const auto exists = [&](int i) { return kWhole || column + offset(i) < weight.rows; };
      if (!exists(0)) continue;
      Packet<float, kAtOnce> logits;
      WINNOW_UNROLL
      for (int i = 0; i < kAtOnce; ++i) {
        logits[i] = share.At(part % 2, first + i);
        if (model.bias != nullptr && exists(i)) logits[i] += Widen(model.bias[column + offset(i)]);
      }
      ScaleAndCap(logits, model);
      WINNOW_UNROLL
      for (int i = 0; i < kAtOnce; ++i) logits[i] = exists(i) ? logits[i] : kNoLogit;
      if (scan.target >= column && scan.target < column + offset(kAtOnce)) {
        WINNOW_UNROLL
        for (int i = 0; i < kAtOnce; ++i) {
          if (scan.target == column + offset(i))
            problem.out.log_prob[first_row + scan.row] = logits[i];
        }
      }
      AddLogits(scan.state, logits, [&](int i) { return column + offset(i); });
    }
  }
};

// A thread merges a row's spans in their order, and writes its scores.
struct MergeSpans {
  static constexpr int kThreads = 4 * kWarp;
  struct Shared {};

  const SoftmaxState* states;  // [spans, rows]
  int64_t spans;
  int first_row;
  int rows;
  ScoreOutputs out;

  int64_t blocks() const { return DivideUp(rows, kThreads); }

  template <typename Thread>
  WINNOW_DEVICE void operator()(Thread& thread, Shared& /*shared*/) const {
    const int64_t row = thread.block() * kThreads + thread.index();
    if (row >= rows) return;
    SoftmaxState state = EmptyState();
    for (int64_t span = 0; span < spans; ++span)
      state = MergeStates(state, states[span * rows + row]);
    FinishRow({state, out.log_prob[first_row + row]}, first_row + row, out);
  }
};

// Returns the kernel for a problem for which CanFuse() holds and whose sizes are below 2^30, with
// no rows yet. `map` prepares a BoxSource for the device.
template <bool kKeeps, typename T, typename Map>
ScanSpans<T, kKeeps> MakeScan(const ScoreProblem<T>& problem, FusedShape shape,
                              SoftmaxState* states, const Map& map) {
  const auto width = static_cast<int>(problem.model.width);
  ScanSpans<T, kKeeps> scan{{problem.model.hidden, static_cast<int>(problem.tokens), width},
                            {problem.model.weight, static_cast<int>(problem.vocabulary), width},
                            problem,
                            shape,
                            states};
  map(scan.hidden);
  map(scan.weight);
  return scan;
}

// Queues the scoring of a problem that MakeScan() can take. `workspace` has shape.WorkspaceFor()
// elements. `map` is as for MakeScan(), and `run` queues a kernel on the device.
template <typename T, typename Map, typename Run>
void ScoreFused(const ScoreProblem<T>& problem, FusedShape shape, SoftmaxState* workspace,
                const Map& map, const Run& run) {
  const auto tokens = static_cast<int>(problem.tokens);
  auto scan = MakeScan</*kKeeps=*/false>(problem, shape, workspace, map);
  for (; scan.first_row < tokens; scan.first_row += shape.rows) {
    scan.rows = std::min(shape.rows, tokens - scan.first_row);
    run(scan);
    run(MergeSpans{workspace, shape.Spans(problem.vocabulary), scan.first_row, scan.rows,
                   problem.out});
  }
}

}  // namespace winnow::cuda
