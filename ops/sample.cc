#include "ops/sample.h"

#include <cmath>

namespace winnow {
namespace {

// Returns the float64 scores of `shifted`, which are logits less their maximum. Those outside the
// top k, and then outside the nucleus, are minus infinity. Ranking comes before widening, since a
// sort in float64 takes a GPU twice as many passes.
Tensor TruncatedScores(Tensor shifted, const Sampling& sampling) {
  const auto scores = [&](const Tensor& x) { return x.to(at::kDouble) / sampling.temperature; };
  if (sampling.top_k > 0 && sampling.top_k < shifted.size(1)) {
    const Tensor lowest = std::get<0>(shifted.topk(sampling.top_k, 1)).slice(1, -1);
    shifted = shifted.masked_fill(shifted < lowest, -INFINITY);
  }
  if (sampling.top_p < 1) {
    const auto [sorted, order] = shifted.sort(/*stable=*/true, 1, /*descending=*/true);
    const Tensor p = scores(sorted).softmax(1);
    const Tensor outside = p.cumsum(1) - p >= sampling.top_p;
    shifted = shifted.scatter(1, order, sorted.masked_fill(outside, -INFINITY));
  }
  return scores(shifted);
}

}  // namespace

std::vector<int64_t> SampleTokens(const Tensor& logits, const Sampling& sampling,
                                  std::span<const double> draws) {
  if (sampling.temperature == 0) return ToVector<int64_t>(logits.argmax(1));
  const Tensor cumulative =
      TruncatedScores(logits - logits.amax(1, true), sampling).exp().cumsum(1);
  const Tensor thresholds =
      at::tensor(at::ArrayRef<double>(draws.data(), draws.size()), cumulative.options())
          .unsqueeze(1) *
      cumulative.slice(1, -1);
  return ToVector<int64_t>((cumulative <= thresholds).sum(1).clamp_max(logits.size(1) - 1));
}

}  // namespace winnow
