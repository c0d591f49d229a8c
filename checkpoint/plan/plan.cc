#include "checkpoint/plan/plan.h"

#include <cmath>
#include <numeric>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "checkpoint/format/safetensors.h"
#include "checkpoint/plan/narrow_forms.h"

namespace winnow {
namespace {

void CheckIndex(const char* what, int index, int64_t count) {
  if (index < 0 || index >= count) {
    throw InputError(what, " ", index, " does not exist: they are numbered 0 to ", count - 1);
  }
}

void CheckTensor(const char* what, const Tensor& tensor, at::IntArrayRef shape) {
  if (!tensor.defined() || !tensor.sizes().equals(shape) || !tensor.is_floating_point() ||
      tensor.element_size() < 2) {
    throw InputError("the ", what, " must be floating-point and of shape ", shape, ", not ",
                     tensor.defined() ? Concat(tensor.dtype(), " ", tensor.sizes()) : "absent");
  }
  if (!AllFinite(tensor)) throw InputError("the ", what, " holds a NaN or an infinity");
  Evict(tensor);
}

// Its shapes and types are for a Variant to check, which has the checkpoint.
void CheckStored(const StoredExpert& stored) {
  for (const auto& [name, tensor] : stored) {
    if (tensor.is_floating_point() &&
        !AllFinite(tensor.element_size() < 2 ? tensor.to(at::kFloat) : tensor)) {
      throw InputError("its ", name, " holds a NaN or an infinity");
    }
    Evict(tensor);
  }
}

bool PicksDistinct(const Tensor& orders, int64_t sources, int width, int neurons) {
  if (!orders.defined() || orders.scalar_type() != at::kLong ||
      !orders.sizes().equals({sources, width})) {
    return false;
  }
  const Tensor sorted = std::get<0>(orders.cpu().sort(1));
  return (sorted >= 0).logical_and(sorted < neurons).all().item<bool>() &&
         (sorted.diff(1, 1) > 0).all().item<bool>();
}

// Its sources have `neurons` neurons, and it has `width`.
void CheckBlend(const Blend& blend, int width, int neurons) {
  const double total = std::accumulate(blend.weights.begin(), blend.weights.end(), 0.0);
  const auto negative = [](double weight) { return weight < 0; };
  if (blend.weights.size() != blend.sources.size() || !(total > 0) || !std::isfinite(total) ||
      std::any_of(blend.weights.begin(), blend.weights.end(), negative)) {
    throw InputError("the weights [", absl::StrJoin(blend.weights, ", "), "] must be ",
                     blend.sources.size(), " numbers, none negative and not all 0");
  }
  if (!blend.permutations.defined() && width == neurons) return;
  if (PicksDistinct(blend.permutations, std::ssize(blend.sources), width, neurons)) return;
  if (width == neurons)
    throw InputError("each source needs an int64 permutation of its ", width, " neurons");
  throw InputError("each source needs an int64 list of ", width, " distinct neurons of its ",
                   neurons);
}

void CheckShared(const LayerPlan& plan, const ModelConfig& config) {
  const int width = WidthOf(plan, config);
  if (width < config.expert_width && config.FateOfShared() == SharedFate::kNarrowed) {
    AtPlace("the shared expert", [&] { ValidateExpert(plan.shared, config, width); });
  } else if (plan.shared.up.defined()) {
    throw InputError("it has a narrowed shared expert, which its width does not call for");
  }
}

void CheckExpert(const PlannedExpert& expert, int width, const ModelConfig& config,
                 const StoredBySource& stored, std::set<int>& used) {
  const std::vector<int> sources = SourcesOf(expert);
  if (sources.empty()) throw InputError("it is empty");
  for (const int source : sources) {
    CheckIndex("expert", source, config.experts);
    if (!used.insert(source).second) throw InputError("expert ", source, " is listed twice");
  }
  if (!std::holds_alternative<Copy>(expert)) {
    config.RequireDecodable("merge, narrow or refit experts");
  } else if (width != config.expert_width) {
    throw InputError("it is a whole expert, and the layer's 'width' is ", width);
  }
  if (const auto* blend = std::get_if<Blend>(&expert))
    CheckBlend(*blend, width, config.expert_width);
  if (const auto* fitted = std::get_if<Fitted>(&expert)) {
    if (stored.contains(sources[0])) return CheckStored(stored.at(sources[0]));
    ValidateExpert(fitted->tensors, config, width);
  }
}

// A router's groups are ranges of its slots, so each must keep its own experts, and equally many.
void CheckGroups(const LayerPlan& plan, const ModelConfig& config) {
  const int64_t slots = std::ssize(plan.slots);
  if (slots < config.experts) config.CheckSlotsLeft(slots);
  const int groups = config.router.groups;
  for (int64_t slot = 0; slot < slots; ++slot) {
    const int row = plan.slots[slot].router_row;
    const int group = row / (config.experts / groups);
    if (group != slot / (slots / groups)) {
      throw InputError("expert ", row, " would move from the router's group ", group,
                       " to its group ", slot / (slots / groups), ": each of the ", groups,
                       " groups must keep ", slots / groups, " of its own ",
                       config.experts / groups, " experts");
    }
  }
}

}  // namespace

void ValidateWidth(int width, const ModelConfig& config) {
  if (width < 1 || width > config.expert_width) {
    throw InputError("the width must be from 1 to the experts' ", config.expert_width,
                     " neurons, not ", width);
  }
  if (const int multiple = RequiredWidthMultiple(config);
      width < config.expert_width && width % multiple != 0) {
    throw InputError("the width ", width, " is no multiple of ", multiple, ", which ",
                     config.quantization.name, " requires");
  }
}

void ValidateExpert(const Expert& expert, const ModelConfig& config, int width) {
  const int size = config.expert_size();
  if (config.activation.gated()) {
    CheckTensor("gate matrix", expert.gate, {width, size});
  } else if (expert.gate.defined()) {
    throw InputError("it has a gate matrix, and the experts of ", config.model_type, " have none");
  }
  CheckTensor("up matrix", expert.up, {width, size});
  CheckTensor("down matrix", expert.down, {size, width});
  if (config.family->moe.expert_biases) {
    CheckTensor("gate bias", expert.gate_bias, {width});
    CheckTensor("up bias", expert.up_bias, {width});
    CheckTensor("down bias", expert.down_bias, {size});
  } else if (expert.gate_bias.defined() || expert.up_bias.defined() || expert.down_bias.defined()) {
    throw InputError("it has a bias, and the experts of ", config.model_type, " have none");
  }
}

std::vector<int> SourcesOf(const PlannedExpert& expert) {
  if (const auto* copy = std::get_if<Copy>(&expert)) return {copy->source};
  if (const auto* blend = std::get_if<Blend>(&expert)) return blend->sources;
  return std::get<Fitted>(expert).sources;
}

LayerPlan LayerPlan::FromExperts(std::vector<PlannedExpert> experts) {
  LayerPlan plan{.experts = std::move(experts)};
  for (int expert = 0; expert < std::ssize(plan.experts); ++expert) {
    for (const int source : SourcesOf(plan.experts[expert])) plan.slots.push_back({source, expert});
  }
  std::sort(plan.slots.begin(), plan.slots.end(),
            [](const Slot& a, const Slot& b) { return a.router_row < b.router_row; });
  return plan;
}

const StoredBySource& Plan::StoredIn(int layer) const {
  static const StoredBySource kNone;
  return stored.contains(layer) ? stored.at(layer) : kNone;
}

const StoredExpert* Plan::FindStored(int layer, int expert) const {
  const auto* fitted = std::get_if<Fitted>(&layers.at(layer).experts.at(expert));
  if (fitted == nullptr) return nullptr;
  const auto found = StoredIn(layer).find(fitted->sources.at(0));
  return found == StoredIn(layer).end() ? nullptr : &found->second;
}

void ValidateLayer(const LayerPlan& plan, const ModelConfig& config, const StoredBySource& stored) {
  ValidateWidth(WidthOf(plan, config), config);
  CheckShared(plan, config);
  std::set<int> sources;
  for (size_t group = 0; group < plan.experts.size(); ++group) {
    AtPlace(absl::StrCat("group ", group), [&] {
      CheckExpert(plan.experts[group], WidthOf(plan, config), config, stored, sources);
    });
  }
  std::set<int> rows;
  std::set<int> reached;
  for (const Slot& slot : plan.slots) {
    CheckIndex("router row", slot.router_row, config.experts);
    CheckIndex("group", slot.expert, std::ssize(plan.experts));
    if (!rows.insert(slot.router_row).second) {
      throw InputError("router row ", slot.router_row, " is listed twice");
    }
    reached.insert(slot.expert);
  }
  if (reached.size() != plan.experts.size()) {
    throw InputError("only ", reached.size(), " of its ", plan.experts.size(),
                     " groups have a router slot");
  }
  if (std::ssize(plan.slots) < config.top_k) {
    throw InputError("it keeps ", plan.slots.size(), " router slots, and each token needs ",
                     config.top_k);
  }
  CheckGroups(plan, config);
  if (plan.router.defined()) {
    CheckTensor("router", plan.router, {std::ssize(plan.slots), config.hidden});
  }
}

void ValidatePlan(const Plan& plan, const ModelConfig& config) {
  for (const auto& entry : plan.layers) {
    AtPlace(absl::StrCat("layer ", entry.first), [&] {
      if (!config.IsMoe(entry.first)) {
        throw InputError("is not one of the model's MoE layers (",
                         absl::StrJoin(config.moe_layers, ", "), ")");
      }
      ValidateLayer(entry.second, config, plan.StoredIn(entry.first));
    });
  }
  const auto width = [&](int layer) {
    return plan.layers.contains(layer) ? WidthOf(plan.layers.at(layer), config)
                                       : config.expert_width;
  };
  for (const int layer : config.moe_layers) {
    const int first = config.moe_layers[0];
    if (width(layer) == width(first)) continue;
    throw InputError("layer ", layer, " has experts of width ", width(layer), " and layer ", first,
                     " of width ", width(first), ", but a checkpoint has one width for all layers");
  }
}

void RequireStockLayoutFits(const Plan& plan, const ModelConfig& config) {
  const auto slots = [&](int layer) {
    return plan.layers.contains(layer) ? std::ssize(plan.layers.at(layer).slots) : config.experts;
  };
  for (const int layer : config.moe_layers) {
    const int first = config.moe_layers[0];
    if (slots(layer) != slots(first)) {
      throw InputError("layer ", layer, " keeps ", slots(layer), " router slots and layer ", first,
                       " keeps ", slots(first),
                       ", but a stock checkpoint has one count for all layers; ",
                       "use --layout compact, or 'layout: compact' under 'compress' in a config");
    }
  }
}

bool HasFitted(const Plan& plan) {
  return std::ranges::any_of(plan.layers, [](const auto& layer) {
    return std::ranges::any_of(layer.second.experts, [](const PlannedExpert& expert) {
      return std::holds_alternative<Fitted>(expert);
    });
  });
}

}  // namespace winnow
