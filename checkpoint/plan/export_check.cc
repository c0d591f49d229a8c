#include "checkpoint/plan/export_check.h"

#include "checkpoint/mtp.h"
#include "checkpoint/plan/mtp_plan.h"
#include "checkpoint/plan/narrow_forms.h"
#include "checkpoint/plan/plan_file.h"
#include "checkpoint/plan/router_forms.h"
#include "io/progress.h"

namespace winnow {
namespace {

bool SameBytes(const Tensor& saved, const Tensor& made) {
  const bool same = saved.dtype() == made.dtype() && saved.sizes() == made.sizes() &&
                    BytesOf(saved.contiguous()) == BytesOf(made.contiguous());
  Evict(saved);
  Evict(made);
  return same;
}

bool HoldsLayer(const Checkpoint& saved, const Variant& variant, int layer) {
  const Checkpoint& source = variant.checkpoint();
  const std::vector<Slot>& slots = variant.plan().layers.at(layer).slots;
  if (std::ssize(slots) != saved.config().ExpertsIn(layer)) return false;
  for (const auto& [own, tensor] : StoredRouter(variant, layer)) {
    const std::string name = source.inventory().InBlock(layer, own);
    if (!saved.shards().Has(name) || !SameBytes(saved.shards().Get(name), tensor)) return false;
  }
  for (const auto& [name, tensor] :
       SharedTensors(source, layer, variant.width(), variant.plan().layers.at(layer).shared)) {
    if (!saved.shards().Has(name) || !SameBytes(saved.shards().Get(name), tensor)) return false;
  }
  for (int slot = 0; slot < std::ssize(slots); ++slot) {
    const StoredExpert made = variant.Stored(layer, slots[slot].expert);
    for (const auto& [name, tensor] : saved.Stored(layer, slot)) {
      if (!made.contains(name) || !SameBytes(tensor, made.at(name))) return false;
    }
    variant.Evict(layer, slots[slot].expert);
  }
  return true;
}

bool Holds(const Checkpoint& saved, const Variant& variant) {
  const Checkpoint& source = variant.checkpoint();
  if (!saved.config().HasExpertsLike(source.config())) return false;
  std::set<std::string> by_layer = saved.inventory().routed;
  if (const std::optional<Variant> cut = MtpExport(variant).cut; cut && HasMtpExperts(saved)) {
    if (!Holds(*OpenMtp(saved), *cut)) return false;
    by_layer.insert(saved.inventory().mtp.begin(), saved.inventory().mtp.end());
  }
  for (const int layer : source.config().moe_layers) {
    for (const TensorSpec& spec : SharedSpecs(source, layer, variant.width()))
      by_layer.insert(spec.name);
  }
  for (const auto& [name, file] : saved.shards().locations()) {
    if (by_layer.contains(name)) continue;
    if (!source.shards().Has(name) ||
        !SameBytes(saved.shards().Get(name), source.shards().Get(name))) {
      return false;
    }
  }
  Progress progress("checking the saved checkpoint", std::ssize(source.config().moe_layers));
  return std::ranges::all_of(source.config().moe_layers, [&](int layer) {
    progress.Advance();
    return HoldsLayer(saved, variant, layer);
  });
}

}  // namespace

bool CanBeExportedAgain(const Path& folder, const Variant& variant) {
  try {
    const Checkpoint saved(folder);
    if (Holds(saved, variant)) return true;
    const auto source = std::make_shared<const Checkpoint>(variant.checkpoint().folder());
    Plan plan = ReadPlan(folder / kPlanFile, source->config());
    // A plan takes fitted experts from the checkpoint itself, so it cannot vouch for them.
    return !HasFitted(plan) && Holds(saved, Variant(source, std::move(plan)));
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace winnow
