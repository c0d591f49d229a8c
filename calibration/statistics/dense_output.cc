#include "calibration/statistic.h"

namespace winnow {
namespace {

// Every expert's output summed over all tokens, routed to it or not.
class DenseOutput : public Statistic {
 public:
  explicit DenseOutput(const Options& options) : max_tokens_(options.Count("max_tokens")) {}

  std::vector<Field> fields(const MoeShape& shape) const override {
    return {{"sum", {shape.experts, shape.hidden}}};
  }

  double ExpertRuns(const MoeShape& shape, int64_t tokens) const override {
    return 2.0 / 3 * shape.experts *
           static_cast<double>(max_tokens_ > 0 ? std::min(tokens, max_tokens_) : tokens);
  }

  void Observe(const MoeBatch& batch, Accumulators& accumulators) const override {
    const Tensor input = Thinned(batch, accumulators.source_tokens());
    if (input.size(0) == 0) return;
    std::vector<Tensor> sums(batch.router_logits.size(1));  // by slot
    batch.block().ForEachExpert([&](const LoadedExpert& expert) {
      const Tensor sum = expert.SummedOutput(input);
      for (const int64_t slot : expert.slots()) sums[slot] = sum;
    });
    // Scaled up to the whole source, so that sources combine as they do without a cap.
    const auto total = static_cast<double>(accumulators.source_tokens());
    const double scale =
        max_tokens_ == 0 ? 1 : std::max(1.0, total / static_cast<double>(max_tokens_));
    accumulators.Add("sum", at::stack(sums).to(at::kDouble) * scale);
  }

 private:
  // The batch's share of max_tokens_ tokens that are spread evenly over the source.
  Tensor Thinned(const MoeBatch& batch, int64_t total) const {
    if (max_tokens_ == 0 || max_tokens_ >= total) return batch.input;
    // The n-th of them is the first token that ends n / max_tokens_ of the way through, or later.
    const int64_t before = batch.first_token * max_tokens_ / total;
    const int64_t through = (batch.first_token + batch.input.size(0)) * max_tokens_ / total;
    const Tensor n = at::arange(before + 1, through + 1, batch.input.options().dtype(at::kLong));
    return batch.input.index_select(0,
                                    (n * total - 1).floor_divide(max_tokens_) - batch.first_token);
  }

  int64_t max_tokens_;
};

const bool kRegistered = StatisticRegistry().Add<DenseOutput>(
    {.name = "dense-output",
     .summary = "the sum of each expert's output over all tokens",
     .options = {{"max_tokens", "0", "estimate it from this many tokens a source; 0 for all"}}});

}  // namespace
}  // namespace winnow
