#include "model/moe.h"

#include <ATen/ops/linalg_vector_norm.h>

#include "ops/linear.h"

namespace winnow {

Tensor MoeBatch::OutputNorms() const {
  return at::linalg_vector_norm(outputs.sorted, 2, 1, /*keepdim=*/false, at::kFloat)
      .take(outputs.rows);
}

Tensor MoeBatch::BySlot(const Tensor& values) const {
  return at::zeros(router_logits.sizes(), router_logits.options().dtype(at::kDouble))
      .scatter_(1, selected, values.to(at::kDouble));
}

Tensor FeedForward(const Tensor& x, const LayerWeights& weights, const ModelConfig& config,
                   const Runtime& runtime, int layer, int64_t first_token,
                   const MoeObserver& observer) {
  if (!weights.router.defined()) {
    return Linear(Activations(x, weights.experts[0], runtime), weights.experts[0].down, runtime);
  }
  const auto [logits, selected, gates] =
      Route(x, weights.router, config.top_k, config.renormalize, runtime);
  const ExpertOutputs outputs =
      RunExperts(x, weights.slot_experts.take(selected), weights.experts, runtime);
  if (observer)
    observer({layer, first_token, runtime, weights, x, logits, selected, gates, outputs});
  return CombineExperts(outputs, gates);
}

}  // namespace winnow
