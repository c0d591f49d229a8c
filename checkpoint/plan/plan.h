#pragma once

#include <map>
#include <memory>

#include "checkpoint/family/config.h"
#include "checkpoint/format/expert_format.h"
#include "checkpoint/layer_plan.h"

namespace winnow {

class Draft;

// Experts of one layer in the checkpoint's stored format, keyed by each one's first source expert.
using StoredBySource = std::map<int, StoredExpert>;

// What becomes of a model's block for multi-token prediction: see checkpoint/plan/mtp_plan.h.
struct MtpPlan {
  bool drop = false;         // whether the user asked to drop it
  std::vector<int> experts;  // those that stay, ascending; empty if none were chosen
  // If the plan narrows: the neurons that each of those keeps, and that the shared expert keeps
  // where it must be narrowed too.
  std::vector<std::vector<int>> neurons;
  std::vector<int> shared_neurons;
};

// A compression plan: which experts each MoE layer keeps, merges or replaces.
struct Plan {
  std::map<int, LayerPlan> layers;   // by decoder layer; an MoE layer that is absent is unchanged
  Json provenance = Json::object();  // what made it: "method" and so on
  // By layer, the fitted experts that are already in the stored format. The Fitted entry of such an
  // expert in `layers` has no tensors.
  std::map<int, StoredBySource> stored;

  // An export reuses the files of `draft` or `twin`, if set, instead of copying the `stored`
  // experts.
  std::shared_ptr<const Draft> draft;  // unfinished files that a repair wrote the experts to
  Path twin;  // a finished export of this plan, whose shards may be hard-linked

  MtpPlan mtp;

  // Returns the entry of `stored` for a layer's planned expert, or null if it has none.
  const StoredExpert* FindStored(int layer, int expert) const;
  // Returns a layer's part of `stored`, which may be empty.
  const StoredBySource& StoredIn(int layer) const;
};

// Throws an InputError unless the plan turns a model of this shape into a valid one.
void ValidatePlan(const Plan& plan, const ModelConfig& config);
// Throws an InputError unless one layer's plan is valid for a model of this shape.
void ValidateLayer(const LayerPlan& plan, const ModelConfig& config,
                   const StoredBySource& stored = {});
// Throws an InputError unless the plan leaves equally many router slots in all layers, as a stock
// checkpoint must have.
void RequireStockLayoutFits(const Plan& plan, const ModelConfig& config);

// Throws an InputError unless the expert has the tensors of this model's, with `width` neurons and
// all finite.
void ValidateExpert(const Expert& expert, const ModelConfig& config, int width);
// Throws an InputError unless this model's experts can be stored with `width` neurons.
void ValidateWidth(int width, const ModelConfig& config);

// Returns the neurons of each of the layer's experts under this plan.
inline int WidthOf(const LayerPlan& plan, const ModelConfig& config) {
  return plan.width > 0 ? plan.width : config.expert_width;
}

// Returns whether any expert of the plan is Fitted.
bool HasFitted(const Plan& plan);

}  // namespace winnow
