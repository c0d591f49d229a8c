// The command compress.

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "checkpoint/plan/export.h"
#include "commands/check_output.h"
#include "commands/checked_compression.h"
#include "commands/command_data.h"
#include "commands/command_output.h"
#include "commands/compress_gguf.h"
#include "commands/compression_card.h"
#include "distributed/ranks.h"
#include "experiments/card/public_text.h"
#include "io/disk_usage.h"
#include "io/hash.h"
#include "io/host_memory.h"
#include "io/units.h"
#include "strategy/repairing/repair_walk.h"

namespace winnow {
namespace {

// By the source's name.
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
  Statistics stored = ReadStatistics(request.statistics, *model.checkpoint());
  AtPlace(Join(request.statistics), [&] { RequireStatistics(method, stored); });
  return stored;
}

// The data, and the statistics of the method if there is one, with their weights.
Measured Gather(const CompressRequest& request, const Method* method,
                std::vector<DataSource> sources, NamedModel& model, const Savepoint& savepoint) {
  Statistics stored;
  if (!request.statistics.empty()) stored = StoredStatistics(request, *method, model);
  const std::map<std::string, double> weights = ReadWeights(request.weights, sources, stored);
  const bool collects = method != nullptr && request.statistics.empty();
  Measured measured =
      Measure(model, std::move(sources),
              collects ? StatisticsFor({*method}) : std::set<std::string>(), savepoint);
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

// What the plan depends on. The memory is no part of that: work that was saved with another limit
// is as good.
Json InputsOf(const CompressRequest& request, const Json& data) {
  Json inputs = {{"--method", request.method},
                 {"--ratio", request.ratio},
                 {"--keep", OrNull(request.keep)},
                 {"--weight", request.weights},
                 {"the refit's options", absl::StrJoin(request.refit, ",")},
                 {"the data", data}};
  if (!request.size.empty()) inputs["--size"] = request.size;
  for (const Path& file : request.statistics) inputs["--stats"].push_back(Sha256OfFile(file));
  if (!request.plan.empty()) inputs["--plan"].push_back(Sha256OfFile(request.plan));
  return inputs;
}

PlanInputs ForPlanning(const Measured& measured, const CompressRequest& request, NamedModel& model,
                       const Savepoint& savepoint) {
  return {model.checkpoint(),
          measured.statistics,
          measured.data,
          model.runtime(),
          request.out,
          savepoint,
          DestinationOf(LayoutOf(request))};
}

// `bytes` is the peak of an unbroken command. What an earlier start saved is a part of that.
void RequireRoom(const Path& out, int64_t bytes, const Savepoint& savepoint) {
  OnLead([&] {
    const int64_t saved = savepoint.SavedBytes();
    RequireFreeDisk(out, bytes - saved,
                    saved > 0 ? "the rest of the checkpoint" : "the checkpoint");
  });
}

Plan PlanByMethod(const CompressRequest& request, const CheckedCompression& checked,
                  NamedModel& model, std::vector<DataSource> sources, const Savepoint& savepoint) {
  const Method& method = checked.method.value();
  Budget budget = checked.budget;
  if (CountsBytes(method, checked.goal)) {
    model.checkpoint();  // until the weights are here, their sizes are estimates
    budget = BudgetFor(method, checked.goal, model, budget.seed);
  }
  const Measured measured = Gather(request, &method, std::move(sources), model, savepoint);
  Plan plan = MakePlan(method, budget, ForPlanning(measured, request, model, savepoint));
  plan.provenance["model"] = PublicModelName(model.name());
  return plan;
}

Plan GivenPlan(const CompressRequest& request, const CheckedCompression& checked, NamedModel& model,
               std::vector<DataSource> sources, uint64_t seed, const Savepoint& savepoint) {
  Plan plan = checked.plan;
  if (!checked.refit) return plan;
  const Measured measured = Gather(request, nullptr, std::move(sources), model, savepoint);
  if (!plan.provenance.contains("refit")) {
    plan.provenance["method"] =
        WithOption(Get<std::string>(plan.provenance, "method"), absl::StrJoin(request.refit, ","));
  }
  plan.provenance.update({{"model", PublicModelName(model.name())},
                          {"model_fingerprint", model.checkpoint()->Fingerprint()}});
  return Repaired(plan, {.repair = checked.refit}, seed,
                  ForPlanning(measured, request, model, savepoint));
}

Json Summary(const Variant& variant, Layout layout, const Path& out, NamedModel& model) {
  const WeightSize size = variant.Size(layout);
  const WeightSize original = Variant(model.checkpoint()).Size(Layout::kCompact);
  std::vector<size_t> slots;
  for (const auto& [layer, plan] : variant.plan().layers) slots.push_back(plan.slots.size());
  Json summary = {{"checkpoint", out},
                  {"method", variant.plan().provenance["method"]},
                  {"layout", layout == Layout::kCompact ? "compact" : "stock"},
                  {"original_experts", model.config().experts},
                  {"router_slots", std::ranges::max(slots)},
                  {"original_expert_width", model.config().expert_width},
                  {"expert_width", variant.width()},
                  {"original_bytes", original.bytes},
                  {"bytes", size.bytes},
                  {"original_active_parameters", original.active_parameters},
                  {"active_parameters", size.active_parameters}};
  if (std::ranges::min(slots) < std::ranges::max(slots)) summary["router_slots_by_layer"] = slots;
  if (const Json& remarks = Member(variant.plan().provenance, "remarks"); !remarks.is_null())
    summary["remarks"] = remarks;
  if (const int64_t least = variant.Size(Layout::kCompact).bytes; least < size.bytes) {
    summary["note"] =
        absl::StrCat("a stock checkpoint repeats each merged expert in its slots, so merging ",
                     "makes it no smaller; --layout compact takes ", FormatBytes(least));
  }
  return summary;
}

}  // namespace

Json CompressModel(const CompressRequest& request, const Settings& settings) {
  if (NamesGguf(request)) return FromLead([&] { return CompressGguf(request, /*dry_run=*/false); });
  OnLead([&] { CheckOutput(request); });
  NamedModel model(request.model, settings);
  model.config().RequireExperts();
  const Layout layout = LayoutOf(request);
  const uint64_t seed = settings.seed.value_or(0);
  std::vector<DataSource> sources = OpenSources(request.data, model, seed);
  const CommandOutput output(request.out, model, settings,
                             [&, data = InputsOf(sources)] { return InputsOf(request, data); });
  const CheckedCompression checked(request, model, sources, seed);
  RequireRoom(request.out, checked.disk_bytes, output.savepoint());
  Plan plan =
      checked.method
          ? PlanByMethod(request, checked, model, std::move(sources), output.savepoint())
          : GivenPlan(request, checked, model, std::move(sources), seed, output.savepoint());
  return output.Finish([&] {
    const Variant variant(model.checkpoint(), std::move(plan));
    Export(variant, layout, request.out, model.runtime(),
           ModelCard(variant, layout, model, SectionsOf(request, settings, model)));
    return Summary(variant, layout, request.out, model);
  });
}

Json DescribeCompression(const CompressRequest& request, const Settings& settings) {
  if (NamesGguf(request)) return CompressGguf(request, /*dry_run=*/true);
  CheckOutput(request);
  NamedModel model(request.model, settings);
  model.config().RequireExperts();
  const uint64_t seed = settings.seed.value_or(0);
  const std::vector<DataSource> sources = OpenSources(request.data, model, seed);
  const Speeds speeds =
      sources.empty() ? Speeds() : MeasureSpeeds(model.ExpectedRuntime(), model.stored_type());
  const CheckedCompression checked(request, model, sources, seed, speeds);
  Statistics stored;
  if (checked.method && !request.statistics.empty() && model.has_weights())
    stored = StoredStatistics(request, *checked.method, model);
  if (request.statistics.empty() || model.has_weights())
    ReadWeights(request.weights, sources, stored);
  RequireFreeDisk(request.out,
                  checked.disk_bytes - BytesOnDisk({HiddenPath(request.out, ".resume")}),
                  "the checkpoint");

  const int64_t original_bytes = StoredSize(model).whole().bytes;
  Json summary = {
      {"checkpoint", request.out},
      {"method", checked.method ? Json(checked.method->spec) : checked.plan.provenance["method"]},
      {"layout", request.compact ? "compact" : "stock"}};
  if (checked.method) summary["shape"] = DescribeBudget(checked.budget);
  for (const DataSource& source : sources)
    summary["data"].push_back(absl::StrCat(source.spec().name, " (", source.Describe(), ")"));
  summary.update({{"original_bytes", original_bytes}, {"bytes", checked.bytes}});
  if (!model.has_weights()) summary["download_bytes"] = original_bytes;
  if (!sources.empty())
    summary.update({{"memory_bytes", checked.cost.memory}, {"runs", checked.cost.Placement()}});
  summary.update({{"disk_bytes", checked.disk_bytes},
                  {"free_disk_bytes", FreeDisk(request.out)},
                  {"estimated_seconds", std::ceil(checked.cost.seconds)}});
  return summary;
}

}  // namespace winnow
