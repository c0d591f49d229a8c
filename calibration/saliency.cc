#include "calibration/saliency.h"

namespace winnow {

std::vector<int> Highest(const Tensor& scores, int64_t count) {
  const Tensor order = scores.argsort(/*stable=*/true, /*dim=*/0, /*descending=*/true);
  std::vector<int> chosen = ToVector<int>(order.slice(0, 0, count));
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

Plan Prune::Make(const Statistics& statistics, const Budget& budget,
                 const Checkpoint& checkpoint) const {
  Plan plan;
  for (const int layer : checkpoint.config().moe_layers) {
    const Tensor saliency = Saliency({layer, statistics, checkpoint}, budget);
    TORCH_CHECK(saliency.sizes().equals({checkpoint.config().experts}) &&
                    saliency.isfinite().all().item<bool>(),
                "layer ", layer, " needs one finite saliency per expert");
    std::vector<PlannedExpert> survivors;
    for (const int expert : Highest(saliency, budget.keep)) survivors.emplace_back(Copy{expert});
    plan.layers[layer] = LayerPlan::FromExperts(std::move(survivors));
  }
  return plan;
}

}  // namespace winnow
