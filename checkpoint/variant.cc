#include "checkpoint/variant.h"

#include <numeric>

namespace winnow {
namespace {

LayerPlan Unchanged(int experts) {
  std::vector<PlannedExpert> copies;
  copies.reserve(experts);
  for (int expert = 0; expert < experts; ++expert) copies.emplace_back(Copy{expert});
  return LayerPlan::FromExperts(std::move(copies));
}

// In a compact checkpoint several slots lead to one stored expert, so their copies are one expert
// too.
void ShareCopies(const Checkpoint& checkpoint, int layer, LayerPlan& plan) {
  std::vector<PlannedExpert> distinct;
  std::map<int, int> by_stored;
  std::vector<int> renumbered;
  for (PlannedExpert& expert : plan.experts) {
    auto index = static_cast<int>(distinct.size());
    if (const auto* copy = std::get_if<Copy>(&expert)) {
      index = by_stored.emplace(checkpoint.StoredExpert(layer, copy->source), index).first->second;
    }
    if (index == std::ssize(distinct)) distinct.push_back(std::move(expert));
    renumbered.push_back(index);
  }
  plan.experts = std::move(distinct);
  for (Slot& slot : plan.slots) slot.expert = renumbered[slot.expert];
}

Tensor PermutedMatrix(const Tensor& weights, Matrix matrix, const Tensor& permutation) {
  return weights.index_select(matrix == Matrix::kDown ? 1 : 0, permutation.to(weights.device()));
}

Tensor Blended(const Checkpoint& checkpoint, int layer, const Blend& blend, Matrix matrix) {
  const double total = std::accumulate(blend.weights.begin(), blend.weights.end(), 0.0);
  Tensor sum;
  for (int64_t i = 0; i < std::ssize(blend.sources); ++i) {
    Tensor member = checkpoint.ExpertMatrix(layer, blend.sources[i], matrix).to(at::kFloat);
    if (blend.permutations.defined()) {
      member = PermutedMatrix(member, matrix, blend.permutations[i]);
    }
    // A product and then a sum: a fused add would round differently from one processor to another.
    const Tensor share = member * (blend.weights[i] / total);
    sum = sum.defined() ? sum.add_(share) : share;
  }
  return sum;
}

}  // namespace

Variant::Variant(std::shared_ptr<const Checkpoint> checkpoint, Plan plan)
    : checkpoint_(std::move(checkpoint)), plan_(std::move(plan)) {
  ValidatePlan(plan_, checkpoint_->config());
  for (const int layer : checkpoint_->config().moe_layers) {
    if (!plan_.layers.contains(layer))
      plan_.layers[layer] = Unchanged(checkpoint_->config().experts);
    ShareCopies(*checkpoint_, layer, plan_.layers[layer]);
  }
}

Tensor Variant::Router(int layer) const {
  const LayerPlan& plan = plan_.layers.at(layer);
  const Tensor& original = checkpoint_->Router(layer);
  if (plan.router.defined()) return plan.router.to(original.options());
  std::vector<int> rows;
  rows.reserve(plan.slots.size());
  for (const Slot& slot : plan.slots) rows.push_back(slot.router_row);
  return original.index_select(0, Indices(rows));
}

Tensor Variant::ExpertMatrix(int layer, int expert, Matrix matrix) const {
  const PlannedExpert& planned = plan_.layers.at(layer).experts.at(expert);
  Tensor stored = checkpoint_->ExpertMatrix(layer, SourcesOf(planned)[0], matrix);
  if (const auto* blend = std::get_if<Blend>(&planned)) {
    return Blended(*checkpoint_, layer, *blend, matrix).to(stored.options());
  }
  if (const auto* fitted = std::get_if<Fitted>(&planned)) {
    const auto& [gate, up, down] = fitted->tensors;
    return (matrix == Matrix::kGate ? gate
            : matrix == Matrix::kUp ? up
                                    : down)
        .to(stored.options());
  }
  return stored;
}

Expert Variant::ExpertAt(int layer, int expert) const {
  return {ExpertMatrix(layer, expert, Matrix::kGate), ExpertMatrix(layer, expert, Matrix::kUp),
          ExpertMatrix(layer, expert, Matrix::kDown)};
}

Tensor Variant::ExpertSlice(int layer, int expert, const ExpertTensor& tensor) const {
  if (const auto* copy = std::get_if<Copy>(&plan_.layers.at(layer).experts.at(expert))) {
    return checkpoint_->ExpertSlice(layer, copy->source, tensor);
  }
  std::vector<Tensor> matrices;
  matrices.reserve(tensor.holds.size());
  for (const Matrix matrix : tensor.holds) matrices.push_back(ExpertMatrix(layer, expert, matrix));
  return at::cat(matrices);
}

std::vector<int> Variant::StoredExperts(int layer, Layout layout) const {
  const LayerPlan& plan = plan_.layers.at(layer);
  std::vector<int> stored;
  if (layout == Layout::kStock) {
    for (const Slot& slot : plan.slots) stored.push_back(slot.expert);
  } else {
    stored.resize(plan.experts.size());
    std::iota(stored.begin(), stored.end(), 0);
  }
  return stored;
}

WeightSize Variant::Size(Layout layout) const {
  WeightSize size;
  const auto add = [&size](const Tensor& tensor) {
    size.parameters += tensor.numel();
    size.bytes += static_cast<int64_t>(tensor.nbytes());
  };
  for (const auto& [layer, plan] : plan_.layers) {
    for (const int expert : StoredExperts(layer, layout)) {
      for (const ExpertTensor& tensor : checkpoint_->layout().tensors) {
        add(checkpoint_->ExpertSlice(layer, SourcesOf(plan.experts[expert])[0], tensor));
      }
    }
  }
  size.expert_bytes = size.bytes;
  for (const auto& [layer, plan] : plan_.layers) add(Router(layer));
  for (const auto& [name, file] : checkpoint_->shards().locations()) {
    if (!checkpoint_->InMoeBlock(name)) add(checkpoint_->shards().Get(name));
  }
  return size;
}

Expert Permuted(const Expert& expert, const Tensor& permutation) {
  return {PermutedMatrix(expert.gate, Matrix::kGate, permutation),
          PermutedMatrix(expert.up, Matrix::kUp, permutation),
          PermutedMatrix(expert.down, Matrix::kDown, permutation)};
}

}  // namespace winnow
