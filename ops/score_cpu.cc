#include <algorithm>

#include "ops/cpu/scan_logits.h"
#include "ops/linear.h"
#include "ops/parallel.h"
#include "ops/product_tasks.h"
#include "ops/score.h"
#include "ops/workspace.h"

namespace winnow {
namespace {

// A tile of logits, 192 KiB, is reduced while it is still in L2.
constexpr int64_t kTileRows = 128;
constexpr int64_t kTileColumns = 384;
// A row's tiles are summed into slices of this many columns, and then the slices. The division does
// not depend on the thread count, so neither do the results.
constexpr int64_t kSliceColumns = 16 * kTileColumns;

// A head's rule, and the float32 bias that it points to.
class HeadRule {
 public:
  explicit HeadRule(const Head& head)
      : bias_(head.bias.defined() ? head.bias.to(at::kFloat).contiguous() : Tensor()),
        rule_{bias_.defined() ? bias_.const_data_ptr<float>() : nullptr,
              static_cast<float>(head.scale), static_cast<float>(head.cap)} {}

  const cpu::LogitRule& get() const { return rule_; }

 private:
  Tensor bias_;
  cpu::LogitRule rule_;
};

// Turns a whole row of products into logits. It sums in the order of ScoreTokensCpu(), so that a
// model's scores do not change when it is given a reference.
ScannedRow ScanRow(float* values, int64_t vocabulary, int64_t target, const cpu::LogitRule& rule) {
  SoftmaxState state = EmptyState();
  for (int64_t begin = 0; begin < vocabulary; begin += kSliceColumns) {
    const int64_t end = std::min(begin + kSliceColumns, vocabulary);
    SoftmaxState slice = EmptyState();
    for (int64_t column = begin; column < end; column += kTileColumns) {
      const int64_t columns = std::min(kTileColumns, end - column);
      slice = MergeStates(slice, cpu::ScanLogits(values + column, columns, column, rule));
    }
    state = MergeStates(state, slice);
  }
  return {state, target >= 0 && target < vocabulary ? values[target] : NAN};
}

Divergence RowDivergence(const float* reference_logits, const SoftmaxState& reference_state,
                         const float* logits, const SoftmaxState& state, int64_t vocabulary) {
  double kl = 0;
  double twice_jsd = 0;
  for (int64_t column = 0; column < vocabulary; column += kTileColumns) {
    const Divergence part =
        cpu::SumDivergence(reference_logits + column, reference_state, logits + column, state,
                           std::min(kTileColumns, vocabulary - column));
    kl += part.kl;
    twice_jsd += part.twice_jsd;
  }
  return {static_cast<float>(kl), static_cast<float>(twice_jsd)};
}

}  // namespace

TokenScores ScoreTokensCpu(const Tensor& hidden, const Head& head, const Tensor& targets,
                           const Runtime& runtime) {
  const Tensor input = hidden.to(at::kFloat).contiguous();
  const int64_t tokens = input.size(0);
  const int64_t width = input.size(1);
  const int64_t vocabulary = head.weight.size(0);
  const int64_t slices = (vocabulary + kSliceColumns - 1) / kSliceColumns;
  const HeadRule rule(head);
  const std::vector<int64_t> target = ToVector<int64_t>(targets);
  const CpuProducts products = CheckedProducts(runtime);

  std::vector<SoftmaxState> states(tokens * slices, EmptyState());
  std::vector<float> target_logits(tokens, NAN);
  ParallelFor((tokens + kTileRows - 1) / kTileRows * slices, [&](int64_t task) {
    const int64_t slice = task % slices;
    const int64_t first_row = task / slices * kTileRows;
    const int64_t rows = std::min(kTileRows, tokens - first_row);
    const int64_t end = std::min((slice + 1) * kSliceColumns, vocabulary);
    std::vector<float> tile(rows * kTileColumns);
    cpu::Multiplier& multiplier = MultiplierOfThisThread(products);
    multiplier.Load(input.const_data_ptr<float>() + first_row * width, nullptr, rows, width);
    for (int64_t column = slice * kSliceColumns; column < end; column += kTileColumns) {
      const int64_t columns = std::min(kTileColumns, end - column);
      multiplier.Multiply(CpuWeights(head.weight, width, column, columns), tile.data(),
                          kTileColumns);
      for (int64_t row = first_row; row < first_row + rows; ++row) {
        float* values = &tile[(row - first_row) * kTileColumns];
        SoftmaxState& state = states[row * slices + slice];
        state = MergeStates(state, cpu::ScanLogits(values, columns, column, rule.get()));
        const int64_t at = target[row] - column;
        if (at >= 0 && at < columns) target_logits[row] = values[at];
      }
    }
  });

  TokenScores scores = TokenScores::Unwritten(input);
  const ScoreOutputs out = scores.pointers();
  for (int64_t row = 0; row < tokens; ++row) {
    SoftmaxState state = EmptyState();
    for (int64_t slice = 0; slice < slices; ++slice) {
      state = MergeStates(state, states[row * slices + slice]);
    }
    FinishRow({state, target_logits[row]}, row, out);
  }
  return scores;
}

TokenComparison CompareTokensCpu(const Tensor& reference_hidden, const Head& reference_head,
                                 const Tensor& hidden, const Head& head, const Tensor& targets,
                                 const Runtime& runtime) {
  const int64_t vocabulary = head.weight.size(0);
  const HeadRule reference_rule(reference_head);
  const HeadRule rule(head);
  const std::vector<int64_t> target = ToVector<int64_t>(targets);
  TokenComparison comparison = TokenComparison::Unwritten(hidden);
  const CompareOutputs out = comparison.pointers();

  for (int64_t first = 0; first < hidden.size(0); first += kComparedRows) {
    const auto multiply = [&](const Tensor& states, const Tensor& weight) {
      const Tensor rows = states.slice(0, first, first + kComparedRows).to(at::kFloat);
      return Linear(rows, weight, {.dtype = at::kFloat, .products = runtime.products}).contiguous();
    };
    const Tensor reference_block = multiply(reference_hidden, reference_head.weight);
    const Tensor block = multiply(hidden, head.weight);
    ParallelFor(block.size(0), [&](int64_t i) {
      const int64_t row = first + i;
      float* reference_values = reference_block.data_ptr<float>() + i * vocabulary;
      float* values = block.data_ptr<float>() + i * vocabulary;
      const ScannedRow reference =
          ScanRow(reference_values, vocabulary, target[row], reference_rule.get());
      const ScannedRow model = ScanRow(values, vocabulary, target[row], rule.get());
      const Divergence sums =
          RowDivergence(reference_values, reference.state, values, model.state, vocabulary);
      FinishComparison(reference, model, sums, row, out);
    });
  }
  return comparison;
}

}  // namespace winnow
