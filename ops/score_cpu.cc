#include <algorithm>

#include "ops/cpu/kernels.h"
#include "ops/parallel.h"
#include "ops/product_tasks.h"
#include "ops/score.h"

namespace winnow {
namespace {

// A tile of logits, 96 KiB, is reduced while it is still in L2.
constexpr int64_t kTileRows = 64;
constexpr int64_t kTileColumns = 384;
// A thread's task is one row of tiles across this many columns. The division does not depend on the
// thread count, so neither do the results.
constexpr int64_t kSliceColumns = 16 * kTileColumns;

}  // namespace

TokenScores ScoreTokensCpu(const Tensor& hidden, const Head& head, const Tensor& targets) {
  const Tensor input = hidden.to(at::kFloat).contiguous();
  const int64_t tokens = input.size(0);
  const int64_t width = input.size(1);
  const int64_t vocabulary = head.weight.size(0);
  TORCH_CHECK(head.weight.size(1) == width && targets.numel() == tokens);
  const int64_t slices = (vocabulary + kSliceColumns - 1) / kSliceColumns;
  const auto scale = static_cast<float>(head.scale);
  const std::vector<int64_t> target = ToVector<int64_t>(targets);

  std::vector<SoftmaxState> states(tokens * slices, EmptyState());
  std::vector<float> target_logits(tokens, NAN);
  ParallelFor((tokens + kTileRows - 1) / kTileRows * slices, [&](int64_t task) {
    const int64_t slice = task % slices;
    const int64_t first_row = task / slices * kTileRows;
    const int64_t rows = std::min(kTileRows, tokens - first_row);
    const int64_t end = std::min((slice + 1) * kSliceColumns, vocabulary);
    std::vector<float> tile(rows * kTileColumns);
    thread_local cpu::Multiplier multiplier;
    multiplier.Load(input.const_data_ptr<float>() + first_row * width, nullptr, rows, width);
    for (int64_t column = slice * kSliceColumns; column < end; column += kTileColumns) {
      const int64_t columns = std::min(kTileColumns, end - column);
      multiplier.Multiply(CpuWeights(head.weight, width, column, columns), tile.data(),
                          kTileColumns);
      for (int64_t row = first_row; row < first_row + rows; ++row) {
        const float* logits = &tile[(row - first_row) * kTileColumns];
        SoftmaxState& state = states[row * slices + slice];
        state = Merge(state, cpu::ScanLogits(logits, columns, column, scale));
        const int64_t at = target[row] - column;
        if (at >= 0 && at < columns) target_logits[row] = logits[at] * scale;
      }
    }
  });

  TokenScores scores = TokenScores::Unwritten(tokens, at::kCPU);
  const ScoreOutputs out = scores.pointers();
  for (int64_t row = 0; row < tokens; ++row) {
    SoftmaxState state = EmptyState();
    for (int64_t slice = 0; slice < slices; ++slice) {
      state = Merge(state, states[row * slices + slice]);
    }
    FinishRow(state, target_logits[row], row, out);
  }
  return scores;
}

}  // namespace winnow
