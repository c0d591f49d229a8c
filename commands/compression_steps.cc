#include "commands/compression_steps.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "checkpoint/plan/mtp_plan.h"
#include "commands/command_data.h"
#include "distributed/ranks.h"
#include "experiments/card/public_text.h"
#include "io/hash.h"
#include "io/host_memory.h"
#include "io/units.h"
#include "strategy/mtp_cut.h"
#include "strategy/repairing/repair_walk.h"

namespace winnow {
namespace {

// The data, and the statistics of the method if there is one, with their weights.
Measured Gather(const CompressRequest& request, const Method* method,
                std::vector<DataSource> sources, NamedModel& model, const Savepoint& savepoint) {
  Statistics stored;
  if (request.has_statistics()) stored = StoredStatistics(request, *method, model);
  const std::map<std::string, double> weights = ReadWeights(request.weights, sources, stored);
  const bool collects = method != nullptr && !request.has_statistics();
  Measured measured =
      Measure(model, std::move(sources),
              collects ? StatisticsFor({*method}) : std::set<std::string>(), savepoint,
              /*with_mtp=*/collects && !method->options.IsOn("drop_mtp"));
  if (!collects) measured.statistics = std::move(stored);
  const auto weigh = [&](auto& all) {
    for (auto& source : all) {
      if (weights.contains(source.name)) source.weight = weights.at(source.name);
    }
  };
  weigh(measured.data);
  weigh(measured.statistics.sources);
  WarnOfUnusedExperts(measured.statistics);
  ReturnFreedMemory();
  return measured;
}

PlanInputs ForPlanning(const Measured& measured, NamedModel& model, const PlanPlace& place) {
  return {model.checkpoint(), measured.statistics, measured.data,    model.runtime(),
          place.near,         place.savepoint,     place.destination};
}

Plan PlanByMethod(const CompressRequest& request, const CheckedCompression& checked,
                  NamedModel& model, std::vector<DataSource> sources, const PlanPlace& place) {
  const Method& method = checked.method.value();
  Budget budget = checked.budget;
  if (CountsBytes(method, checked.goal)) {
    model.checkpoint();  // until the weights are here, their sizes are estimates
    budget = BudgetFor(method, checked.goal, model, budget.seed);
  }
  const Measured measured = Gather(request, &method, std::move(sources), model, place.savepoint);
  Plan plan = MakePlan(method, budget, ForPlanning(measured, model, place));
  plan.provenance["model"] = PublicModelName(model.name());
  return plan;
}

Plan GivenPlan(const CompressRequest& request, const CheckedCompression& checked, NamedModel& model,
               std::vector<DataSource> sources, uint64_t seed, const PlanPlace& place) {
  Plan plan = checked.plan;
  if (sources.empty()) return plan;
  const Measured measured = Gather(request, nullptr, std::move(sources), model, place.savepoint);
  const PlanInputs inputs = ForPlanning(measured, model, place);
  if (plan.mtp.experts.empty()) OnLead([&] { ChooseMtpExperts(plan, inputs); });
  if (checked.refit) {
    if (!plan.provenance.contains(checked.refit->name)) {
      plan.provenance["method"] = WithOption(Get<std::string>(plan.provenance, "method"),
                                             absl::StrJoin(request.refit, ","));
    }
    plan.provenance.update({{"model", PublicModelName(model.name())},
                            {"model_fingerprint", model.checkpoint()->Fingerprint()}});
    plan = Repaired(plan, {.repair = checked.refit}, seed, inputs);
  }
  OnLead([&] { MeasureMtp(plan, inputs); });
  return plan;
}

}  // namespace

std::map<std::string, double> ReadWeights(const std::vector<std::string>& given,
                                          const std::vector<DataSource>& sources,
                                          const Statistics& statistics) {
  std::vector<std::string> names;
  names.reserve(sources.size() + statistics.sources.size());
  for (const DataSource& source : sources) names.push_back(source.spec().name);
  const auto stored = static_cast<int64_t>(names.size());  // from here on
  for (const SourceStatistics& source : statistics.sources) names.push_back(source.name);
  std::map<std::string, double> weights;
  for (const std::string& text : given) {
    AtPlace("--weight " + text, [&] {
      const size_t equals = text.rfind('=');
      double weight = 0;
      if (equals == text.npos || !absl::SimpleAtod(text.substr(equals + 1), &weight) ||
          !std::isfinite(weight) || weight <= 0) {
        throw InputError("expected a source's name, '=' and a number above 0");
      }
      const std::string name = text.substr(0, equals);
      if (std::count(names.begin(), names.end(), name) == 0)
        throw InputError(UnknownName("source", name, names));
      if (std::count(names.begin(), names.begin() + stored, name) > 1 ||
          std::count(names.begin() + stored, names.end(), name) > 1) {
        throw InputError("two sources are called '", name, "'; rename one's file");
      }
      if (!weights.emplace(name, weight).second)
        throw InputError("'", name, "' has a weight already");
    });
  }
  return weights;
}

Statistics StoredStatistics(const CompressRequest& request, const Method& method,
                            NamedModel& model) {
  if (const auto& held = request.held_statistics) {
    if (held->model != model.checkpoint()->Fingerprint())
      throw InputError("the statistics were measured on another model than ", model.name());
    WarnOfChangedPlugins(held->plugins, "the statistics");
    RequireStatistics(method, *held);
    return *held;
  }
  Statistics stored = ReadStatistics(request.statistics, *model.checkpoint());
  AtPlace(Join(request.statistics), [&] { RequireStatistics(method, stored); });
  return stored;
}

Json InputsOf(const CompressRequest& request, const Json& data) {
  Json inputs = {{"--method", request.method},
                 {"--ratio", request.ratio},
                 {"--keep", OrNull(request.keep)},
                 {"--weight", request.weights},
                 {"the refit's options", absl::StrJoin(request.refit, ",")},
                 {"the data", data}};
  if (!request.size.empty()) inputs["--size"] = request.size;
  if (request.drop_mtp) inputs["--drop-mtp"] = true;
  for (const Path& file : request.statistics) inputs["--stats"].push_back(Sha256OfFile(file));
  if (!request.plan.empty()) inputs["--plan"].push_back(Sha256OfFile(request.plan));
  return inputs;
}

Plan PlanFor(const CompressRequest& request, const CheckedCompression& checked, NamedModel& model,
             std::vector<DataSource> sources, uint64_t seed, const PlanPlace& place) {
  return checked.method ? PlanByMethod(request, checked, model, std::move(sources), place)
                        : GivenPlan(request, checked, model, std::move(sources), seed, place);
}

Json SummaryOf(const Variant& variant, Layout layout) {
  const WeightSize size = variant.Size(layout);
  const WeightSize original = variant.Unchanged().Size(Layout::kCompact);
  std::vector<size_t> slots;
  for (const auto& [layer, plan] : variant.plan().layers) slots.push_back(plan.slots.size());
  Json summary = {{"method", Member(variant.plan().provenance, "method")},
                  {"layout", layout == Layout::kCompact ? "compact" : "stock"},
                  {"original_experts", variant.checkpoint().config().experts},
                  {"router_slots", std::ranges::max(slots)},
                  {"original_expert_width", variant.checkpoint().config().expert_width},
                  {"expert_width", variant.width()},
                  {"original_bytes", original.bytes},
                  {"bytes", size.bytes},
                  {"original_active_parameters", original.active_parameters},
                  {"active_parameters", size.active_parameters}};
  if (std::ranges::min(slots) < std::ranges::max(slots)) summary["router_slots_by_layer"] = slots;
  if (const MtpExport mtp(variant); mtp.kept) {
    summary["further_mtp_bytes"] = mtp.Bytes(variant.checkpoint());
    if (const Json& agreement = Member(variant.plan().provenance, "mtp_agreement");
        !agreement.is_null())
      summary["mtp_agreement"] = agreement;
  }
  if (const Json& remarks = Member(variant.plan().provenance, "remarks"); !remarks.is_null())
    summary["remarks"] = remarks;
  if (const int64_t least = variant.Size(Layout::kCompact).bytes; least < size.bytes) {
    summary["note"] =
        absl::StrCat("a stock checkpoint repeats each merged expert in its slots, so merging ",
                     "makes it no smaller; --layout compact takes ", FormatBytes(least));
  }
  return summary;
}

}  // namespace winnow
