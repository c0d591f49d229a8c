#include "ops/sample.h"

#include <cmath>

namespace winnow {
namespace {

// Sets the scores outside the top k, and then outside the nucleus, to minus infinity.
Tensor Truncate(Tensor scores, const Sampling& sampling) {
  if (sampling.top_k > 0 && sampling.top_k < scores.size(1)) {
    const Tensor lowest = std::get<0>(scores.topk(sampling.top_k, 1)).slice(1, -1);
    scores = scores.masked_fill(scores < lowest, -INFINITY);
  }
  if (sampling.top_p < 1) {
    const auto [sorted, order] = scores.sort(/*stable=*/true, 1, /*descending=*/true);
    const Tensor p = sorted.softmax(1);
    const Tensor outside = p.cumsum(1) - p >= sampling.top_p;
    scores = scores.scatter(1, order, sorted.masked_fill(outside, -INFINITY));
  }
  return scores;
}

}  // namespace

std::vector<int64_t> SampleTokens(const Tensor& logits, const Sampling& sampling,
                                  std::span<const double> draws) {
  if (sampling.temperature == 0) return ToVector<int64_t>(logits.argmax(1));
  const Tensor scores = (logits - logits.amax(1, true)).to(at::kDouble) / sampling.temperature;
  const Tensor cumulative = Truncate(scores, sampling).exp().cumsum(1);
  const Tensor thresholds =
      at::tensor(at::ArrayRef<double>(draws.data(), draws.size()), cumulative.options())
          .unsqueeze(1) *
      cumulative.slice(1, -1);
  return ToVector<int64_t>((cumulative <= thresholds).sum(1).clamp_max(logits.size(1) - 1));
}

}  // namespace winnow
