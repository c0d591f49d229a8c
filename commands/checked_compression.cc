#include "commands/checked_compression.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "checkpoint/plan/mtp_plan.h"
#include "checkpoint/plan/plan_file.h"
#include "checkpoint/plan/router_forms.h"
#include "io/units.h"
#include "strategy/budget.h"
#include "strategy/mtp_cut.h"

namespace winnow {
namespace {

Method MethodOf(const CompressRequest& request) {
  if (request.method.empty()) throw InputError("give --method or --plan");
  std::string spec = MakeMethod(request.method).spec;
  for (const std::string& option : request.refit) {
    if (option != "refit=true" || !MakeMethod(spec).options.IsOn("refit"))
      spec = WithOption(spec, option);
  }
  if (request.drop_mtp && !MakeMethod(spec).options.IsOn("drop_mtp"))
    spec = WithOption(spec, "drop_mtp=true");
  return MakeMethod(spec);
}

// It is empty for --keep.
SizeGoal GoalOf(const CompressRequest& request, const Method& method) {
  const int given = static_cast<int>(!request.ratio.empty()) +
                    static_cast<int>(!request.size.empty()) +
                    static_cast<int>(request.keep.has_value());
  if (request.keep && method.object->narrowing()) {
    throw InputError(method.spec, " takes --ratio or --size, and no --keep; its options 'experts' ",
                     "and 'width' fix a shape");
  }
  if (given > 1 || (given == 0 && !FixesShape(method))) {
    throw InputError(method.object->narrowing() ? "give one of --ratio and --size"
                                                : "give one of --ratio and --keep, or --size");
  }
  if (!request.ratio.empty()) return {.ratio = ParseRatio(request.ratio)};
  if (request.size.empty()) return {};
  const SizeGoal goal{.bytes = AtPlace("--size", [&] { return ParseBytes(request.size); })};
  RequireLayoutMeets(goal, method, LayoutOf(request));
  return goal;
}

void RequireEvidence(const CompressRequest& request, const Method& method, bool has_data) {
  if (!has_data && ReadsData(method))
    throw InputError(method.spec, " runs the model, so it needs --data");
  if (!request.has_statistics() && !has_data && !StatisticsFor({method}).empty())
    throw InputError(method.spec, " needs --stats or --data");
  if (request.has_statistics() && has_data && !ReadsData(method))
    throw InputError(method.spec, " takes --stats or --data, not both");
}

void CheckMethod(const CompressRequest& request, NamedModel& model,
                 const std::vector<DataSource>& sources, uint64_t seed, const Speeds& speeds,
                 CheckedCompression& checked) {
  const ModelConfig& config = model.config();
  const Method& method = checked.method.emplace(MethodOf(request));
  checked.goal = GoalOf(request, method);
  const Budget& budget = checked.budget =
      request.keep ? Budget{*request.keep, seed} : BudgetFor(method, checked.goal, model, seed);
  if (request.keep)
    AtPlace(absl::StrCat("--keep ", budget.keep), [&] { CheckKeep(method, budget.keep, config); });
  if (model.has_weights() && !method.object->merges() && !method.object->narrowing())
    RequireRoutersFit(*model.checkpoint(), budget.keep);
  WarnOfAwkwardShape(method, budget, config);
  RequireEvidence(request, method, !sources.empty());

  if (!sources.empty()) {
    const auto work = [&](const ModelCost& cost) {
      cost.Calibrate(sources,
                     !request.has_statistics() ? StatisticsFor({method}) : std::set<std::string>());
      cost.Plan(method, budget, sources);
    };
    checked.cost = RequireFit(model, work, speeds);
  } else if (const int64_t bytes = std::max(method.object->WorkingBytes(ShapeOf(config)),
                                            method.object->merges() ? MergeBytes(config) : 0);
             bytes > 0) {
    RequireHostMemory(bytes, model.ExpectedRuntime(), method.spec);
  }
  checked.bytes = StoredSize(model).BytesAfter(method, budget, LayoutOf(request));
  checked.disk_bytes =
      DiskCost(model).Compress(method, budget, LayoutOf(request)).peak() + checked.cost.saved_bytes;
}

void WarnOfNarrowingsData(const Plan& plan, const std::vector<DataSource>& sources) {
  if (!plan.provenance.contains("narrowing")) return;
  for (const Json& earlier : Member(plan.provenance, "calibration")) {
    const auto same = [&](const DataSource& one) {
      return Member(earlier, "name") == one.spec().name;
    };
    if (std::ranges::none_of(sources, same)) continue;
    return Warn(
        "the plan was narrowed on this data, so the refit's held-out tokens flatter it, and layers "
        "may be left as they are; use other data, or --method slim --refit");
  }
}

void CheckPlan(const CompressRequest& request, NamedModel& model,
               const std::vector<DataSource>& sources, const Speeds& speeds,
               CheckedCompression& checked) {
  Plan& plan = checked.plan =
      request.held_plan ? *request.held_plan : ReadPlan(request.plan, model.config());
  plan.provenance.emplace("method", "plan");
  if (request.drop_mtp) {
    plan.mtp = {.drop = true};
    plan.provenance.erase("mtp_agreement");
  }
  const Variant variant = AtPlace(request.held_plan ? "the variant" : request.plan, [&] {
    if (!request.compact) RequireStockLayoutFits(plan, model.config());
    RequireOwnModel(plan, *model.checkpoint());
    Variant planned(model.checkpoint(), plan);
    const MtpExport checks_its_choice(planned);
    return planned;
  });
  const DiskBytes disk =
      DiskCost(model).Compress(variant, LayoutOf(request), !request.refit.empty());
  checked.bytes = variant.Size(LayoutOf(request)).bytes;
  checked.disk_bytes = disk.kept;
  if (request.refit.empty()) {
    const bool runs_mtp = !plan.mtp.drop && RunsMtp(*model.checkpoint());
    if ((!request.data.data.empty() && !runs_mtp) || !request.weights.empty())
      throw InputError("--plan has no use for data without --refit");
    return;
  }
  const ChosenRepair& refit = checked.refit.emplace(
      RepairOf({"refit:" + absl::StrJoin(request.refit, ","), RepairOptions()}).value());
  if (sources.empty()) throw InputError("--refit runs the model, so it needs --data");
  WarnOfNarrowingsData(plan, sources);
  const auto work = [&](const ModelCost& cost) {
    cost.Calibrate(sources, {});
    cost.Repair({.repair = refit}, {model.config().experts, variant.width()}, sources);
  };
  checked.cost = RequireFit(model, work, speeds);
  checked.disk_bytes = disk.peak() + checked.cost.saved_bytes;
}

}  // namespace

CheckedCompression::CheckedCompression(const CompressRequest& request, NamedModel& model,
                                       const std::vector<DataSource>& sources, uint64_t seed,
                                       const Speeds& speeds) {
  if (!request.has_plan()) {
    CheckMethod(request, model, sources, seed, speeds, *this);
  } else {
    CheckPlan(request, model, sources, speeds, *this);
  }
  cost.seconds += TransferSeconds(bytes);
}

}  // namespace winnow
