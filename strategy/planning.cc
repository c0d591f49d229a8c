#include "strategy/planning.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "calibration/plugins.h"
#include "checkpoint/plan/plan_file.h"
#include "distributed/ranks.h"
#include "io/build.h"
#include "io/crash_site.h"
#include "io/hash.h"
#include "strategy/budget.h"
#include "strategy/mtp_cut.h"
#include "strategy/narrowing/outline.h"
#include "strategy/repairing/repair_walk.h"

namespace winnow {
namespace {

constexpr const char* kLargest = "largest-output";

// Super experts: the few of the earlier layers whose largest output stands far above the others'.
void Protect(std::vector<LayerView>& layers) {
  std::vector<Tensor> largest;
  largest.reserve(layers.size());
  for (const LayerView& layer : layers) largest.push_back(layer.Get(kLargest, "max"));
  const Tensor all = at::cat(largest);
  const Tensor bar = all.quantile(0.995).maximum(all.max() / 10);
  std::vector<std::string> places;
  for (size_t i = 0; i < layers.size() * 3 / 4; ++i) {
    std::vector<int>& experts = layers[i].protected_experts =
        ToVector<int>((largest[i] > bar).nonzero());
    if (!experts.empty())
      places.push_back(absl::StrCat("layer ", layers[i].layer, ": ", absl::StrJoin(experts, ", ")));
  }
  Note(places.empty()
           ? "there are no super experts to protect"
           : absl::StrCat("protecting super experts (", absl::StrJoin(places, "; "), ")"));
}

// Returns the shape among the budget's that a strategy's proposal of this width must have.
LayerShape ChosenShape(const Budget& budget, int width, const Plan& plan,
                       const ModelConfig& config) {
  if (budget.shapes.empty()) {
    if (width != 0) throw InputError("it gives a width, and the strategy has no narrowing()");
    return {budget.keep, config.expert_width};
  }
  const auto shape = std::ranges::find(budget.shapes, width, &LayerShape::width);
  if (shape == budget.shapes.end())
    throw InputError("it has the width ", width, ", which none of the budget's shapes has");
  const auto is_copy = [](const PlannedExpert& one) { return std::holds_alternative<Copy>(one); };
  for (const auto& [layer, own] : plan.layers) {
    if (!std::ranges::all_of(own.experts, is_copy) || own.slots.size() != own.experts.size())
      throw InputError("layer ", layer, " is merged, and only a pruned layer can be narrowed");
  }
  return *shape;
}

void CheckPromises(const Method& method, int keep, std::span<const LayerView> layers,
                   const Plan& plan) {
  int64_t kept = 0;
  for (const LayerView& layer : layers) {
    const LayerPlan& own = plan.layers.at(layer.layer);
    kept += std::ssize(own.experts);
    if (own.width != 0)
      throw InputError("layer ", layer.layer, " has a width; that is Proposal::width's job");
    if (const int64_t slots =
            method.object->keeps_router() ? layer.shape.experts : std::ssize(own.experts);
        std::ssize(own.slots) != slots) {
      throw InputError("layer ", layer.layer, " has ", own.slots.size(),
                       " router slots, and should have ", slots);
    }
    for (const int expert : layer.protected_experts) {
      if (std::none_of(own.experts.begin(), own.experts.end(), [&](const PlannedExpert& one) {
            return SourcesOf(one) == std::vector{expert};
          })) {
        throw InputError("it drops or merges the protected expert ", expert, " of layer ",
                         layer.layer, "; keep more, or leave 'protect' off");
      }
    }
  }
  if (kept != keep * std::ssize(layers)) {
    throw InputError("it keeps ", kept, " experts in all, and the budget is ",
                     keep * std::ssize(layers));
  }
}

Json Described(const std::vector<SourceStatistics>& sources) {
  Json json = Json::array();
  for (const SourceStatistics& source : sources) {
    json.push_back({{"name", source.name},
                    {"tokens", source.tokens},
                    {"weight", OrNull(source.weight)},
                    {"fingerprint", source.fingerprint}});
  }
  return json;
}

Plan Propose(const Method& method, const Budget& budget, const PlanInputs& inputs) {
  const ModelConfig& config = inputs.checkpoint->config();
  CheckKeep(method, budget.keep, config);
  RequireStatistics(method, inputs.statistics);
  std::vector<LayerView> layers;
  layers.reserve(config.moe_layers.size());
  for (const int layer : config.moe_layers) layers.push_back({layer, ShapeOf(config), {}, inputs});
  if (method.options.IsOn("protect")) Protect(layers);

  Proposal proposal = AtPlace(method.spec, [&] {
    const CrashSite site(SiteOf("method", method.spec));
    try {
      return method.object->Make(layers, budget);
    } catch (const c10::OutOfMemoryError&) {
      throw;
    } catch (const c10::Error& error) {
      throw std::runtime_error(absl::StrCat(method.spec, ": ", error.what_without_backtrace()));
    }
  });
  Plan plan;
  LayerShape shape{};
  AtPlace("the plan of " + method.spec, [&] {
    plan = PlanOf(std::move(proposal.layers), config);
    ValidatePlan(plan, config);
    shape = ChosenShape(budget, proposal.width, plan, config);
    CheckPromises(method, shape.experts, layers, plan);
    if (inputs.destination == Destination::kStock) RequireStockLayoutFits(plan, config);
  });
  const int64_t neurons = int64_t{config.experts} * config.expert_width;
  const int64_t removed = neurons - int64_t{shape.experts} * shape.width;
  plan.provenance = {
      {"method", method.spec},
      {"keep", shape.experts},
      {"ratio", static_cast<double>(removed) / static_cast<double>(neurons)},
      {"seed", budget.seed},
      {"model_fingerprint", inputs.checkpoint->Fingerprint()},
      {"calibration", method.object->reads_data() ? DescribeSources(inputs.data)
                                                  : Described(inputs.statistics.sources)},
      {"winnow", Version()},
      {"build", BuildFingerprint()}};
  if (const Json plugins = PluginsOf(method); !plugins.empty())
    plan.provenance["plugins"] = plugins;
  if (!proposal.remarks.empty()) {
    Note(absl::StrCat(method.spec, ": ", proposal.remarks));
    plan.provenance["remarks"] = proposal.remarks;
  }
  if (!proposal.choice.empty()) plan.provenance["choice"] = proposal.choice;
  if (!proposal.losses.empty()) plan.provenance["losses"] = proposal.losses;
  if (const std::optional<Narrowing> narrowing = method.object->narrowing()) {
    if (budget.shapes.size() > 1 && inputs.destination != Destination::kPlan)
      WarnOfAwkwardShape(method, {.shapes = {shape}}, config);
    OutlineNarrowing(plan, shape.width, *narrowing, budget.seed, inputs);
  }
  plan.mtp.drop = method.options.IsOn("drop_mtp");
  ChooseMtpExperts(plan, inputs);
  return plan;
}

// A plan is saved if narrowing or a repair builds on it, or if it came from running the model: with
// other memory or batches, the strategy might not choose the same again.
Plan SavedOrProposed(const Method& method, const Budget& budget, const PlanInputs& inputs) {
  const ModelConfig& config = inputs.checkpoint->config();
  const Savepoint savepoint = inputs.savepoint.Part("plan");
  if (savepoint.Load()) {
    try {
      Plan saved = ReadPlan(savepoint.Attachment() / kPlanFile, config);
      Note(absl::StrCat(method.spec, ": resuming with the saved choice of experts"));
      return saved;
    } catch (const InputError& error) {
      Warn(absl::StrCat("choosing the experts again: ", error.what()));
    }
  }
  Plan plan;
  PlanInputs own = inputs;
  HalvingMemory memory(own.runtime);
  ShrinkingOnFailure(memory, [&] { plan = Propose(method, budget, own); });
  const bool worth_keeping =
      FitsExperts(method) || (method.object->reads_data() && savepoint.WorthKeeping());
  if (!savepoint.IsActive() || !worth_keeping) return plan;
  savepoint.Forget();
  WritePlan(plan, config, savepoint.Attachment());
  savepoint.Record({});
  // Reading it back lets go of any experts that the strategy computed, which are in it too.
  return ReadPlan(savepoint.Attachment() / kPlanFile, config);
}

}  // namespace

Method MakeMethod(const std::string& spec) {
  Method method = StrategyRegistry().Make(spec);
  AtPlace(spec, [&] {
    method.options.Count("multiple_of");
    const std::optional<ChosenRepair> repair = RepairOf(method.options);
    if (repair && method.object->narrowing().value_or(Narrowing()).tokens > 0) {
      throw InputError("narrowing takes the tokens of the ", repair->name,
                       " that follows it, so limit those instead");
    }
    StatisticsFor({method});
  });
  return method;
}

std::set<std::string> StatisticsFor(const std::vector<Method>& methods) {
  std::set<std::string> names;
  for (const Method& method : methods) {
    for (const std::string& spec : method.object->statistics()) {
      names.insert(StatisticRegistry().Make(spec).spec);
    }
    if (method.options.IsOn("protect")) names.insert(kLargest);
  }
  return names;
}

void RequireStatistics(const Method& method, const Statistics& statistics) {
  for (const std::string& name : StatisticsFor({method})) {
    if (!statistics.Has(name)) {
      throw InputError("the statistics lack '", name, "', which ", method.spec,
                       " needs; calibrate with --for ", method.spec);
    }
  }
}

bool ReadsData(const Method& method) { return method.object->reads_data() || FitsExperts(method); }

Json PluginsOf(const Method& method) {
  std::vector<const Plugin*> used = {PluginOf("method", method.spec)};
  if (const auto repair = RepairOf(method.options))
    used.push_back(PluginOf("repair", repair->name));
  if (const std::optional<Narrowing> narrowing = method.object->narrowing()) {
    used.push_back(PluginOf("neuron criterion", narrowing->neurons));
    used.push_back(PluginOf("method", narrowing->expert_method));
  }
  for (const std::string& statistic : StatisticsFor({method}))
    used.push_back(PluginOf("statistic", statistic));
  Json json = Json::object();
  for (const Plugin* plugin : used) {
    if (plugin != nullptr) json[Path(plugin->Title()).filename()] = plugin->sha256;
  }
  return json;
}

Json DescribeSources(std::span<const CalibrationData> data) {
  std::vector<SourceStatistics> sources;
  for (const CalibrationData& source : data) sources.push_back(source.Describe());
  return Described(sources);
}

Plan PlanOf(std::vector<LayerPlan> layers, const ModelConfig& config) {
  if (layers.size() != config.moe_layers.size()) {
    throw InputError("it has ", layers.size(), " layers, and the model has ",
                     config.moe_layers.size(), " with experts");
  }
  Plan plan;
  for (size_t i = 0; i < layers.size(); ++i)
    plan.layers[config.moe_layers[i]] = std::move(layers[i]);
  return plan;
}

std::string HashOfGroups(const Plan& plan) {
  Json all = Json::array();
  for (const auto& [layer, own] : plan.layers) {
    for (const PlannedExpert& expert : own.experts) all.push_back(SourcesOf(expert));
    for (const Slot& slot : own.slots) all.push_back({layer, slot.router_row, slot.expert});
    if (own.width > 0) all.push_back(own.width);
  }
  return Sha256(DumpLine(all));
}

Plan MakePlan(const Method& method, const Budget& budget, const PlanInputs& inputs) {
  Plan plan;
  OnLead([&] { plan = SavedOrProposed(method, budget, inputs); });
  if (FitsExperts(method))
    plan =
        Repaired(plan, {method.object->narrowing(), RepairOf(method.options)}, budget.seed, inputs);
  OnLead([&] { MeasureMtp(plan, inputs); });
  return plan;
}

void WarnOfUnusedExperts(const Statistics& statistics) {
  if (!statistics.Has("count")) return;
  constexpr size_t kListed = 4;
  std::vector<std::string> places;
  int64_t total = 0;
  for (const int layer : statistics.layers) {
    const auto unused = ToVector<int64_t>((statistics.Get(layer, "count") == 0).nonzero());
    total += std::ssize(unused);
    if (!unused.empty())
      places.push_back(absl::StrCat("layer ", layer, ": ", absl::StrJoin(unused, ", ")));
  }
  if (total == 0) return;
  if (places.size() > kListed) {
    places.resize(kListed);
    places.emplace_back("...");
  }
  Warn(absl::StrCat(total, total == 1 ? " expert" : " experts", " saw no calibration token (",
                    absl::StrJoin(places, "; "),
                    "). Such experts go first, and may serve another language or domain"));
}

}  // namespace winnow
