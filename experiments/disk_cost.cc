#include "experiments/disk_cost.h"

#include "calibration/plugins.h"
#include "checkpoint/family/expected_weights.h"
#include "checkpoint/plan/export.h"
#include "checkpoint/plan/plan_file.h"
#include "distributed/ranks.h"
#include "merging/merge.h"
#include "strategy/budget.h"

namespace winnow {
namespace {

constexpr int64_t kBlock = 4'096;  // a file or a folder may waste this much
// A tensor's entries in a header and in the index.
constexpr int64_t kEntryBytes = 300;
// An expert's in a plan: its group, weight and slot, and the header of its permutation.
constexpr int64_t kPlanEntryBytes = 150;

int64_t CountTensors(NamedModel& model) {
  const ModelConfig& config = model.config();
  // A compact source has fewer tensors than its stock export.
  if (model.has_weights() && config.compact_slots.empty())
    return std::ssize(model.checkpoint()->shards().locations());
  // An expert has three matrices, and a quantised one has up to five tensors.
  const int64_t each = config.quantization.kind == Quantization::kNone ? 3 : 15;
  return config.layers * (32 + each * config.experts);
}

}  // namespace

DiskCost::DiskCost(NamedModel& model)
    : config_(model.config()),
      size_(model),
      layers_(std::ssize(config_.moe_layers)),
      element_(static_cast<int64_t>(at::elementSize(model.stored_type()))),
      headers_(CountTensors(model) * kEntryBytes),
      side_files_(static_cast<int64_t>(file_size(model.folder() / "config.json")) * 2 + 8 * kBlock),
      routers_(layers_ * config_.experts * config_.hidden * int64_t{sizeof(float)}),
      bare_plan_(layers_ * config_.experts * kPlanEntryBytes + 4 * kBlock) {
  if (model.has_weights())
    headers_ += std::ssize(model.checkpoint()->shards().files()) * 2 * kBlock;
  if (model.has_weights()) {
    // A block for multi-token prediction is counted whole, though a plan may cut or drop it.
    for (const std::string& name : model.checkpoint()->inventory().mtp)
      side_files_ += static_cast<int64_t>(model.checkpoint()->shards().Get(name).nbytes());
  }
  for (const Path& name : SideFiles(model.folder()))
    side_files_ += static_cast<int64_t>(file_size(model.folder() / name)) + kBlock;
}

// With the neurons of a merge or of a narrowing, and a file for each layer while those are being
// saved. A narrowed shared expert is in the plan too.
int64_t DiskCost::PlanBytes(const Method& method, const Budget& budget) const {
  if (!method.object->merges() && budget.shapes.empty()) return bare_plan_;
  int64_t layer = config_.experts * (config_.expert_width * int64_t{sizeof(int64_t)}) + kBlock;
  if (!budget.shapes.empty() && config_.FateOfShared() == SharedFate::kNarrowed)
    layer += ExpertParameters(config_, budget.shapes.back().width) * element_ + 2 * kBlock;
  return bare_plan_ + layers_ * layer;
}

int64_t DiskCost::ExpertBytes(const Budget& budget) const {
  int64_t most = 0;
  for (const LayerShape shape : ShapesOf(budget, config_))
    most = std::max(most, size_.ExpertBytes(shape));
  return most;
}

// No built-in strategy computes whole experts. A plugin may, and a merge does so only for groups of
// two or more. They are not quantised until the export.
int64_t DiskCost::ComputedBytes(const Method& method, int keep) const {
  if (!method.object->merges() || PluginOf("method", method.spec) == nullptr) return 0;
  const bool in_groups = dynamic_cast<const class Merge*>(&*method.object) != nullptr;
  const int64_t experts = in_groups ? std::min(keep, config_.experts - keep) : keep;
  return layers_ * experts * (CountWeights(config_).expert * element_ + 2 * kBlock);
}

// While it works, the plan may be on the disk three more times: as the saved permutations, as the
// saved plan, and for the other ranks to read. The last two hold any computed experts too.
// While a layer is narrowed, its experts may wait on the disk with their float32 temporaries.
DiskBytes DiskCost::Compress(const Method& method, const Budget& budget, Layout layout) const {
  int64_t waiting = 0;
  for (const auto [experts, width] : budget.shapes) {
    const int64_t temporaries = 4 * int64_t{width} * (config_.hidden + width) + 4 * kBlock;
    waiting = std::max(waiting, experts * temporaries);
  }
  if (waiting > 0) waiting += ExpertBytes(budget) / layers_;
  const bool repaired = FitsExperts(method);
  return {size_.BytesAfter(method, budget, layout) + headers_ + side_files_ +
              PlanBytes(method, budget) + (repaired ? routers_ : 0),
          3 * PlanBytes(method, budget) +
              (ReadsData(method) ? 2 : 1) * ComputedBytes(method, budget.keep) + waiting};
}

DiskBytes DiskCost::Compress(const Variant& variant, Layout layout, bool repaired) const {
  const Plan& plan = variant.plan();
  const int64_t for_ranks =
      repaired && RankCount() > 1 ? PlanTensorBytes(plan, FittedIn::kTensors) + headers_ : 0;
  return {variant.Size(layout).bytes + headers_ + side_files_ + bare_plan_ +
              PlanTensorBytes(plan, FittedIn::kCheckpoint) + (repaired ? routers_ : 0),
          2 * bare_plan_ + for_ranks};
}

DiskBytes DiskCost::InRun(const Method& method, const Budget& budget,
                          std::optional<Layout> saved) const {
  DiskBytes bytes = Compress(method, budget, saved.value_or(Layout::kCompact));
  if (!FitsExperts(method)) {
    bytes.kept =
        (saved ? bytes.kept : 0) + PlanBytes(method, budget) + ComputedBytes(method, budget.keep);
  } else if (saved) {
    // The plan has an export of its own, whose shards the checkpoint shares.
    bytes.kept += headers_ + side_files_ + 2 * (PlanBytes(method, budget) + routers_);
  } else {
    // The plan's file has a header for each expert, even where the checkpoint fuses them.
    bytes.kept = ExpertBytes(budget) + layers_ * budget.keep * 4 * kEntryBytes + routers_ +
                 PlanBytes(method, budget);
  }
  return bytes;
}

}  // namespace winnow
