#include "checkpoint/plan/variant.h"

#include <numeric>

#include <absl/strings/str_join.h>

#include "checkpoint/family/expected_weights.h"
#include "checkpoint/plan/narrow_forms.h"
#include "checkpoint/plan/router_forms.h"
#include "checkpoint/plan/routing_table.h"

namespace winnow {
namespace {

LayerPlan UnchangedLayer(int experts) {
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
      index = by_stored.emplace(checkpoint.StoredIndex(layer, copy->source), index).first->second;
    }
    if (index == std::ssize(distinct)) distinct.push_back(std::move(expert));
    renumbered.push_back(index);
  }
  plan.experts = std::move(distinct);
  for (Slot& slot : plan.slots) slot.expert = renumbered[slot.expert];
}

// Holds one source at a time, mapped or decoded.
Expert Blended(const Checkpoint& checkpoint, int layer, const Blend& blend) {
  const double total = std::accumulate(blend.weights.begin(), blend.weights.end(), 0.0);
  Expert sum;
  for (int64_t i = 0; i < std::ssize(blend.sources); ++i) {
    Expert member = checkpoint.ExpertAt(layer, blend.sources[i]);
    if (blend.permutations.defined()) member = Permuted(member, blend.permutations[i]);
    for (const ExpertPart& part : kExpertParts) {
      if (!(member.*part.tensor).defined()) continue;
      // A product and then a sum: a fused add would round differently from one processor to
      // another.
      const Tensor share = (member.*part.tensor).to(at::kFloat) * (blend.weights[i] / total);
      sum.*part.tensor = i == 0 ? share : (sum.*part.tensor).add_(share);
    }
    checkpoint.Evict(layer, blend.sources[i]);
  }
  return sum;
}

std::string FormOf(const StoredExpert& stored) {
  std::vector<std::string> tensors;
  for (const auto& [name, tensor] : stored)
    tensors.push_back(Concat(name, " ", tensor.scalar_type(), " ", tensor.sizes()));
  return absl::StrJoin(tensors, ", ");
}

void CheckForms(const Checkpoint& checkpoint, int layer, int width, const StoredBySource& stored) {
  for (const auto& [source, expert] : stored) {
    const std::string wanted = FormOf(FormAt(checkpoint, layer, source, width));
    if (FormOf(expert) == wanted) continue;
    throw InputError("layer ", layer, ": the plan's expert in place of expert ", source, " has ",
                     FormOf(expert), ", and those of ", checkpoint.folder(), " have ", wanted);
  }
}

}  // namespace

Variant::Variant(std::shared_ptr<const Checkpoint> checkpoint, Plan plan)
    : checkpoint_(std::move(checkpoint)), plan_(std::move(plan)) {
  ValidatePlan(plan_, checkpoint_->config());
  for (const int layer : checkpoint_->config().moe_layers) {
    if (!plan_.layers.contains(layer))
      plan_.layers[layer] = UnchangedLayer(checkpoint_->config().ExpertsIn(layer));
    ShareCopies(*checkpoint_, layer, plan_.layers[layer]);
    CheckForms(*checkpoint_, layer, width(), plan_.StoredIn(layer));
  }
}

int Variant::width() const {
  const ModelConfig& config = checkpoint_->config();
  return plan_.layers.empty() ? config.expert_width : WidthOf(plan_.layers.begin()->second, config);
}

void Variant::Revise(int layer, LayerPlan plan, StoredBySource stored) {
  ValidateLayer(plan, checkpoint_->config(), stored);
  CheckForms(*checkpoint_, layer, width(), stored);
  TORCH_CHECK(plan.slots.size() == plan_.layers.at(layer).slots.size() &&
              WidthOf(plan, checkpoint_->config()) == width());
  ShareCopies(*checkpoint_, layer, plan);
  plan_.layers[layer] = std::move(plan);
  plan_.stored[layer] = std::move(stored);
}

void Variant::Evict(int layer, int expert) const {
  const PlannedExpert& planned = plan_.layers.at(layer).experts.at(expert);
  if (const auto* copy = std::get_if<Copy>(&planned)) checkpoint_->Evict(layer, copy->source);
  if (const auto* fitted = std::get_if<Fitted>(&planned)) {
    for (const ExpertPart& part : kExpertParts) winnow::Evict(fitted->tensors.*part.tensor);
  }
  if (const StoredExpert* stored = plan_.FindStored(layer, expert)) {
    for (const auto& [name, tensor] : *stored) winnow::Evict(tensor);
  }
}

Tensor Variant::RouterTensor(int layer, const std::string& name) const {
  const LayerPlan& plan = plan_.layers.at(layer);
  if (name == checkpoint_->layout().table) return PlannedTable(*checkpoint_, layer, plan.slots);
  if (name == checkpoint_->layout().router) {
    return DecodeWeight(PlannedRouter(*checkpoint_, layer, plan),
                        checkpoint_->config().quantization, at::kCPU);
  }
  const Tensor& original = checkpoint_->shards().Get(checkpoint_->inventory().InBlock(layer, name));
  std::vector<int> rows;
  rows.reserve(plan.slots.size());
  for (const Slot& slot : plan.slots) rows.push_back(slot.router_row);
  return original.index_select(-1, Indices(rows));
}

bool Variant::IsCopy(int layer, int expert) const {
  return std::holds_alternative<Copy>(plan_.layers.at(layer).experts.at(expert));
}

bool Variant::Computes() const {
  for (const auto& [layer, plan] : plan_.layers) {
    for (int expert = 0; expert < std::ssize(plan.experts); ++expert) {
      if (!IsCopy(layer, expert)) return true;
    }
  }
  return false;
}

StoredExpert Variant::Stored(int layer, int expert) const {
  const PlannedExpert& planned = plan_.layers.at(layer).experts.at(expert);
  if (const auto* copy = std::get_if<Copy>(&planned))
    return checkpoint_->Stored(layer, copy->source);
  if (const StoredExpert* stored = plan_.FindStored(layer, expert)) return *stored;
  const auto* blend = std::get_if<Blend>(&planned);
  return Encoded(
      layer, expert,
      blend != nullptr ? Blended(*checkpoint_, layer, *blend) : std::get<Fitted>(planned).tensors);
}

StoredExpert Variant::Form(int layer, int expert) const {
  return FormAt(*checkpoint_, layer, SourcesOf(plan_.layers.at(layer).experts.at(expert))[0],
                width());
}

StoredExpert Variant::Encoded(int layer, int expert, const Expert& computed) const {
  std::vector<StoredExpert> sources;
  for (const int source : SourcesOf(plan_.layers.at(layer).experts.at(expert)))
    sources.push_back(FormAt(*checkpoint_, layer, source, width()));
  return EncodeExpert(computed, sources, checkpoint_->layout(), checkpoint_->config().quantization);
}

Expert Variant::ExpertAt(int layer, int expert, at::Device device) const {
  checkpoint_->config().RequireDecodable("read its experts");
  const StoredExpert stored = Stored(layer, expert);
  const int source = SourcesOf(plan_.layers.at(layer).experts.at(expert))[0];
  return AtPlace(Concat(checkpoint_->folder(), ": layer ", layer, ", expert ", source), [&] {
    return DecodeExpert(stored, checkpoint_->layout(), checkpoint_->config().quantization, device);
  });
}

Tensor Variant::TrunkWeight(int layer, const std::string& name, at::Device device) const {
  const ModelConfig& config = checkpoint_->config();
  const std::string full = checkpoint_->inventory().roots.InLayer(layer, name);
  if (config.IsMoe(layer) && plan_.layers.at(layer).shared.up.defined()) {
    for (const ExpertPart& part : kExpertParts) {
      if (name != SharedWeightName(config, part)) continue;
      const NamedTensors stored =
          SharedTensors(*checkpoint_, layer, width(), plan_.layers.at(layer).shared);
      return DecodeWeight(WeightOf(stored, full, config.quantization), config.quantization, device);
    }
  }
  return checkpoint_->Weight(full, device);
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
  const ModelConfig& config = checkpoint_->config();
  const Inventory& inventory = checkpoint_->inventory();
  const Shards& shards = checkpoint_->shards();
  const auto bytes = [](const Tensor& tensor) { return static_cast<int64_t>(tensor.nbytes()); };
  const int64_t expert = plan_.layers.empty() ? 0 : ExpertParameters(config, width());
  const int64_t per_shared_neuron = 3 * config.hidden + (config.dense_bias ? 2 : 0);
  WeightSize size{inventory.fixed_parameters};
  int64_t idle = 0;
  for (const auto& [layer, plan] : plan_.layers) {
    const int64_t experts = std::ssize(StoredExperts(layer, layout));
    size.parameters +=
        experts * expert +
        (config.SharedWidthBeside(width()) - config.shared_width) * per_shared_neuron;
    idle += std::max<int64_t>(0, experts - config.top_k) * expert;
    for (const auto& [name, tensor] : Form(layer, 0)) size.expert_bytes += experts * bytes(tensor);
    for (const TensorSpec& spec : SharedSpecs(*checkpoint_, layer, width()))
      size.bytes += spec.bytes() - bytes(shards.Get(spec.name));
    size.bytes += RouterWeightBytes(*checkpoint_, layer, std::ssize(plan.slots));
    for (const ExpectedWeight& weight : RouterWeights(config, checkpoint_->layout(), layer)) {
      if (weight.kind == ExpectedWeight::kLoaded)
        size.parameters += weight.parameters() / config.ExpertsIn(layer) * std::ssize(plan.slots);
      if (weight.name == checkpoint_->layout().router) continue;
      const int64_t whole = bytes(shards.Get(inventory.InBlock(layer, weight.name)));
      size.bytes += weight.kind == ExpectedWeight::kIntegers
                        ? whole
                        : whole / config.ExpertsIn(layer) * std::ssize(plan.slots);
    }
  }
  size.active_parameters = size.parameters - idle;
  size.bytes += size.expert_bytes;
  for (const auto& [name, file] : shards.locations()) {
    if (!inventory.routed.contains(name) && !inventory.mtp.contains(name))
      size.bytes += bytes(shards.Get(name));
  }
  return size;
}

// In float32: the sum, a source, its permuted form, and what rounding takes.
int64_t MergeBytes(int64_t hidden, int64_t width) { return 3 * hidden * width * 5 * 4; }

// bfloat16 is finer than any quantisation.
Expert Spilled(const Expert& expert, const Checkpoint& checkpoint, int layer, const Path& near,
               Mapping mapping) {
  const bool plain = checkpoint.config().quantization.kind == Quantization::kNone;
  const Expert like = plain ? checkpoint.ExpertAt(layer, 0) : Expert();
  NamedTensors tensors;
  for (const ExpertPart& part : kExpertParts) {
    const Tensor& tensor = expert.*part.tensor;
    if (!tensor.defined()) continue;
    const Tensor& model = like.*part.tensor;
    tensors[part.name] = tensor.to(at::kCPU, model.defined() ? model.scalar_type() : at::kBFloat16);
  }
  if (!near.empty()) tensors = Spill(tensors, near, mapping);
  Expert kept;
  for (const ExpertPart& part : kExpertParts) kept.*part.tensor = tensors[part.name];
  return kept;
}

Expert Permuted(const Expert& expert, const Tensor& permutation) {
  Expert permuted = expert;
  for (const ExpertPart& part : kExpertParts) {
    Tensor& tensor = permuted.*part.tensor;
    if (tensor.defined() && part.neuron_axis >= 0) {
      tensor = tensor.index_select(part.neuron_axis, permutation.to(tensor.device()));
    }
  }
  return permuted;
}

}  // namespace winnow
