#include "experiments/stored_size.h"

#include <cmath>

#include "checkpoint/family/expected_weights.h"
#include "checkpoint/plan/narrow_forms.h"
#include "checkpoint/plan/router_forms.h"
#include "experiments/size_by_config.h"
#include "strategy/budget.h"

namespace winnow {

StoredSize::StoredSize(NamedModel& model) : config_(model.config()) {
  if (model.has_weights()) checkpoint_ = model.checkpoint();
  whole_ = checkpoint_ ? Variant(checkpoint_).Size(Layout::kCompact) : SizeByConfig(config_);
  if (!checkpoint_) {
    slot_per_layer_ = CountWeights(config_).router_slot * std::ssize(config_.moe_layers) *
                      static_cast<int64_t>(at::elementSize(model.stored_type()));
    return;
  }
  // A router's tensors may be of a wider type than the rest.
  for (const int layer : config_.moe_layers) {
    for (const ExpectedWeight& weight : RouterWeights(config_, checkpoint_->layout(), layer)) {
      if (weight.kind == ExpectedWeight::kIntegers) continue;
      if (weight.name == checkpoint_->layout().router) continue;
      const Tensor& tensor =
          checkpoint_->shards().Get(checkpoint_->inventory().InBlock(layer, weight.name));
      slot_per_layer_ += static_cast<int64_t>(tensor.nbytes()) / config_.ExpertsIn(layer);
    }
  }
}

// The bytes of a quantised weight are not in proportion to its rows.
int64_t StoredSize::RouterSavings(int slots) const {
  int64_t saved = (config_.experts - slots) * slot_per_layer_;
  if (!checkpoint_) return saved;
  for (const int layer : config_.moe_layers) {
    saved += RouterWeightBytes(*checkpoint_, layer, config_.experts) -
             RouterWeightBytes(*checkpoint_, layer, slots);
  }
  return saved;
}

int64_t StoredSize::ExpertBytes(LayerShape shape) const {
  if (!checkpoint_) {
    const double share = static_cast<double>(ExpertParameters(config_, shape.width)) /
                         static_cast<double>(ExpertParameters(config_, config_.expert_width));
    const int64_t whole_experts = whole_.expert_bytes / config_.experts * shape.experts;
    return std::llround(static_cast<double>(whole_experts) * share);
  }
  int64_t one_per_layer = 0;
  for (const int layer : config_.moe_layers) {
    for (const auto& [name, tensor] : FormAt(*checkpoint_, layer, 0, shape.width))
      one_per_layer += static_cast<int64_t>(tensor.nbytes());
  }
  return shape.experts * one_per_layer;
}

int64_t StoredSize::SharedGrowth(int width) const {
  if (!checkpoint_) {
    return ExpertBytes({1, config_.expert_width}) / config_.expert_width *
           (config_.SharedWidthBeside(width) - config_.shared_width);
  }
  int64_t growth = 0;
  for (const int layer : config_.moe_layers) {
    for (const TensorSpec& spec : SharedSpecs(*checkpoint_, layer, width))
      growth += spec.bytes() - static_cast<int64_t>(checkpoint_->shards().Get(spec.name).nbytes());
  }
  return growth;
}

int64_t StoredSize::BytesWith(LayerShape shape, int slots) const {
  return whole_.bytes - whole_.expert_bytes + ExpertBytes(shape) + SharedGrowth(shape.width) -
         RouterSavings(slots);
}

int64_t StoredSize::BytesAfter(const Method& method, LayerShape shape, Layout layout) const {
  if (!method.object->keeps_router()) return BytesWith(shape, shape.experts);
  if (layout == Layout::kStock) shape.experts = config_.experts;
  return BytesWith(shape, config_.experts);
}

int64_t StoredSize::BytesAfter(const Method& method, const Budget& budget, Layout layout) const {
  int64_t most = 0;
  for (const LayerShape shape : ShapesOf(budget, config_))
    most = std::max(most, BytesAfter(method, shape, layout));
  return most;
}

}  // namespace winnow
