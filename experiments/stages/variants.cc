#include <absl/strings/str_cat.h>

#include "calibration/plugins.h"
#include "checkpoint/plan/export.h"
#include "checkpoint/plan/export_check.h"
#include "checkpoint/plan/plan_file.h"
#include "checkpoint/plan/plan_store.h"
#include "distributed/ranks.h"
#include "experiments/card/model_card.h"
#include "experiments/disk_cost.h"
#include "experiments/stages/stages.h"
#include "io/hash.h"
#include "strategy/budget.h"
#include "strategy/mtp_cut.h"

namespace winnow {
namespace {

// A plugin's statistic is outdated once that plugin changes.
std::set<std::string> Versioned(const std::set<std::string>& statistics) {
  std::set<std::string> parts;
  for (const std::string& spec : statistics) {
    const Plugin* plugin = PluginOf("statistic", spec);
    parts.insert(plugin == nullptr ? spec : absl::StrCat(spec, "@", plugin->sha256));
  }
  return parts;
}

// What the files of a seed's calibration have in their names.
std::string SuffixFor(const Run& run, uint64_t seed) {
  return seed == run.experiment.seeds[0] ? "" : absl::StrCat("-seed", seed);
}

// The name and the fingerprint of each of a seed's sources. It samples those that the model writes.
Json CalibrationDataOf(Run& run, uint64_t seed) {
  Json data = Json::array();
  for (DataSource& source : run.opened.calibration.at(seed)) {
    run.Sample(source, "data/calibration" + SuffixFor(run, seed));
    data.push_back(Json::array({source.spec().name, FingerprintOf(source.rows())}));
  }
  return data;
}

// Seeds that draw the same data share one pass.
std::map<uint64_t, Statistics> CalibrateSeeds(Run& run) {
  const std::set<std::string> wanted = run.opened.WantedStatistics();
  std::map<uint64_t, Statistics> by_seed;
  std::map<std::string, uint64_t> first_with;  // by the data's fingerprints
  for (const uint64_t seed : run.experiment.seeds) {
    Statistics& calibration = by_seed[seed];
    if (wanted.empty()) continue;
    const std::vector<DataSource>& sources = run.opened.calibration.at(seed);
    const Json data = CalibrationDataOf(run, seed);
    if (const auto [first, added] = first_with.emplace(DumpLine(data), seed); !added) {
      calibration = by_seed.at(first->second);
      continue;
    }
    // It is no part of the run's fingerprint, since it may hold more than this run wants.
    const std::string output = "statistics" + SuffixFor(run, seed) + ".safetensors";
    const auto calibrate = [&](const Path& path) {
      const std::vector<CalibrationData> rows = ForCalibration(sources);
      Statistics statistics =
          Calibrate(run.DecoderFor(run.original()), rows, wanted, run.folder.savepoint());
      if (const auto& model = run.opened.model.checkpoint(); RunsMtp(*model)) {
        run.FreeDecoder();
        OnLead([&] { CalibrateMtp(model, rows, run.opened.model.runtime(), statistics); });
      }
      if (IsLead()) WriteStatistics(statistics, path);
    };
    run.folder.Output(output, Json{{"the calibration data", data}}, calibrate,
                      {.parts = Versioned(wanted)});
    calibration = ReadStatistics({run.folder.path() / output}, *run.opened.model.checkpoint());
    for (size_t i = 0; i < sources.size(); ++i)
      calibration.sources.at(i).weight = sources[i].spec().weight;
    WarnOfUnusedExperts(calibration);
  }
  return by_seed;
}

std::map<int, std::vector<double>> SaliencyOf(const Statistics& statistics) {
  std::map<int, std::vector<double>> saliency;
  for (const int layer : statistics.layers) {
    saliency[layer] = ToVector<double>(statistics.MeanPerRoutedToken(layer, kSaliency));
  }
  return saliency;
}

std::map<int, ExpertGroups> GroupsOf(const Variant& variant) {
  std::map<int, ExpertGroups> groups;
  for (const auto& [layer, plan] : variant.plan().layers) {
    for (const PlannedExpert& expert : plan.experts) groups[layer].push_back(SourcesOf(expert));
  }
  return groups;
}

std::string CheckpointOf(const std::string& variant) {
  return absl::StrCat(kCheckpointsFolder, "/", variant);
}

// What a saved checkpoint depends on, given the hash of its plan.
Json CheckpointInputs(Run& run, const std::string& plan_hash) {
  const Path& source = run.opened.model.checkpoint()->folder();
  Json inputs = {plan_hash, run.experiment.layout};
  for (const Path& name : SideFiles(source)) {
    inputs.push_back(Concat(name, ":", Sha256OfFile(source / name)));
  }
  return inputs;
}

// What a variant's plan depends on. The memory is no part of that, so another limit keeps the plan.
Json PlanInputsOf(Run& run, const VariantSpec& spec, const Budget& budget) {
  Json data;
  if (!run.opened.WantedStatistics().empty()) {
    data = CalibrationDataOf(run, spec.seed);
    for (const DataSource& source : run.opened.calibration.at(spec.seed))
      data.push_back(OrNull(source.spec().weight));
  }
  return {{"the calibration data", data},
          {"the method", spec.method.spec},
          {"the experts kept",
           budget.shapes.empty() ? Json(budget.keep) : Json(DescribeBudget(budget))},
          {"the seed", spec.seed},
          {"the plugins", PluginsOf(spec.method)}};
}

void Save(Run& run, const RunVariant& variant) {
  run.folder.OutputFolder(
      CheckpointOf(variant.result.name), CheckpointInputs(run, variant.identity),
      [&](const Path& path) {
        Export(*variant.model, run.experiment.layout, path, run.opened.model.runtime(),
               ModelCard(*variant.model, run.experiment.layout, run.opened.model, {}));
      },
      [&](const Path& path) { return CanBeExportedAgain(path, *variant.model); });
}

// A variant's earlier outputs stay until the new ones are whole, unless the disk cannot hold both.
// The ledger has moved away by now whatever the user changed in the plan's folder.
void MakeRoom(Run& run, const VariantSpec& spec, const Budget& budget, const Path& plan) {
  const DiskBytes needed =
      DiskCost(run.opened.model)
          .InRun(spec.method, budget,
                 spec.save ? std::optional(run.experiment.layout) : std::nullopt);
  const int64_t left = needed.peak() - run.folder.savepoint().SavedBytes();
  if (FreeDisk(run.folder.path()) >= left) return;
  remove_all(plan.parent_path() / kPlanFolder);
  if (spec.save) run.folder.RemoveIfAsWritten(CheckpointOf(spec.name));
}

// Runs the strategy and any repair as a stage, and reads the plan back.
Plan PlanFor(Run& run, const VariantSpec& spec, const Budget& budget, const Statistics& statistics,
             const RunVariant& variant) {
  const auto& checkpoint = run.opened.model.checkpoint();
  const Runtime& runtime = run.opened.model.runtime();
  bool reused = true;
  const auto make = [&](const Path& path) {
    reused = false;
    OnLead([&] { MakeRoom(run, spec, budget, path); });
    const bool reads_data =
        ReadsData(spec.method) || (!statistics.sources.empty() && RunsMtp(*checkpoint));
    if (reads_data) run.FreeDecoder();
    const std::vector<CalibrationData> data =
        reads_data ? ForCalibration(run.opened.calibration.at(spec.seed))
                   : std::vector<CalibrationData>();
    const Plan made =
        MakePlan(spec.method, budget,
                 {checkpoint, statistics, data, runtime, path, run.folder.savepoint(),
                  spec.save ? DestinationOf(run.experiment.layout) : Destination::kPlan});
    OnLead([&] { StorePlan(made, checkpoint, path.parent_path(), runtime); });
  };
  const Path path = run.Output(
      variant.File(kPlanFile), PlanInputsOf(run, spec, budget), make,
      {.companion = variant.File(kPlanTensorsFile), .folder = variant.File(kPlanFolder)});
  Plan plan = ReadPlan(path, checkpoint->config());
  if (const Path own = path.parent_path() / kPlanExportFolder; exists(own)) plan.twin = own;
  const std::optional<ChosenRepair> repair = RepairOf(spec.method.options);
  const std::string step = repair ? repair->name : "narrowing";
  if (reused && Member(plan.provenance, step).contains("short_of_memory")) {
    Warn(Concat(path, ": is reused, though its ", step, " was short of memory; remove it to ",
                repair ? step : "narrow", " again"));
  }
  return plan;
}

// The share of the neurons of the original's routed experts that `variant` lacks.
double NeuronsLost(const Variant& variant, const ModelConfig& original) {
  int64_t kept = 0;
  for (const auto& [layer, plan] : variant.plan().layers) kept += std::ssize(plan.experts);
  const int64_t all = std::ssize(original.moe_layers) * original.experts * original.expert_width;
  return static_cast<double>(all - kept * variant.width()) / static_cast<double>(all);
}

void AddCompressed(Run& run, size_t index, const Statistics& statistics) {
  const VariantSpec& spec = run.experiment.variants[index];
  RunVariant& variant = run.variants.emplace_back(RunVariant{{.name = spec.name,
                                                              .method = spec.method.spec,
                                                              .ratio = run.opened.RatioOf(index),
                                                              .seed = spec.seed,
                                                              .contender = spec.contender}});
  variant.model.emplace(run.opened.model.checkpoint(),
                        PlanFor(run, spec, run.opened.budgets[index], statistics, variant));
  variant.identity = run.HashOf(variant.File(kPlanFile));
  variant.result.groups = GroupsOf(*variant.model);
  variant.result.removed = NeuronsLost(*variant.model, run.opened.model.config());
  variant.result.defaults = DefaultsToShow(spec.method, run.experiment.methods);
  variant.result.remarks = variant.model->plan().provenance.value("remarks", "");
  if (spec.save) OnLead([&] { Save(run, variant); });
}

// The ratio of a model like the original with fewer neurons. One with a shape that a variant of the
// run may have has that variant's ratio.
std::optional<double> RatioOf(const RunVariant& variant, OpenedExperiment& opened) {
  const ModelConfig& original = opened.model.config();
  if (!variant.comparable() || !variant.model->checkpoint().config().HasExpertsLike(original)) {
    return std::nullopt;
  }
  const double removed = NeuronsLost(*variant.model, original);
  for (size_t i = 0; i < opened.budgets.size(); ++i) {
    for (const LayerShape shape : ShapesOf(opened.budgets[i], original)) {
      const double kept =
          1.0 * shape.experts * shape.width / original.experts / original.expert_width;
      if (shape.width == variant.model->width() && std::abs(1 - kept - removed) < 1e-9)
        return opened.RatioOf(i);
    }
  }
  return removed > 0 ? std::optional(removed) : std::nullopt;
}

void AddOutside(Run& run, Outside& outside) {
  const std::string& name = outside.spec.name;
  RunVariant& variant = run.variants.emplace_back(
      RunVariant{.result = {.name = name, .kind = VariantKind::kOutside, .contender = name},
                 .outside = &outside});
  if (outside.model) {
    variant.model.emplace(outside.model->checkpoint());
    variant.identity = outside.model->checkpoint()->Fingerprint();
  } else if (outside.plan) {
    AtPlace(outside.spec.plan,
            [&] { RequireOwnModel(*outside.plan, *run.opened.model.checkpoint()); });
    variant.model.emplace(run.opened.model.checkpoint(), *outside.plan);
    variant.identity = outside.plan_hash;
    variant.result.groups = GroupsOf(*variant.model);
  }
  variant.result.ratio = outside.spec.ratio ? outside.spec.ratio : RatioOf(variant, run.opened);
  if (variant.result.ratio && !outside.spec.ratio)
    variant.result.removed = NeuronsLost(*variant.model, run.opened.model.config());
}

void AddVariants(Run& run) {
  const std::map<uint64_t, Statistics> calibrations = CalibrateSeeds(run);
  // Merging and exporting plan with all of a limit.
  if (run.opened.model.runtime().limited()) run.FreeDecoder();
  run.results.experts = run.opened.model.config().experts;
  run.results.saliency = SaliencyOf(calibrations.at(run.experiment.seeds[0]));
  for (size_t i = 0; i < run.experiment.variants.size(); ++i)
    AddCompressed(run, i, calibrations.at(run.experiment.variants[i].seed));
  for (Outside& outside : run.opened.outside) AddOutside(run, outside);
  for (RunVariant& variant : run.variants) {
    if (!variant.model) continue;
    const WeightSize size = variant.model->Size(Layout::kCompact);
    variant.result.bytes = size.bytes;
    variant.result.active_parameters = size.active_parameters;
    variant.result.stock_bytes = variant.model->Size(Layout::kStock).bytes;
  }
}

void CostOfCompressing(RunEstimate& estimate) {
  OpenedExperiment& opened = estimate.opened;
  RunCost& total = estimate.total;
  const ModelCost& original = estimate.original().model;
  if (const std::set<std::string> wanted = opened.WantedStatistics(); !wanted.empty()) {
    for (const auto& [seed, sources] : opened.calibration) {
      original.Calibrate(sources, wanted);
      total.disk_bytes += std::ssize(sources) * StatisticsBytes(wanted, opened.model.config());
    }
  }
  const StoredSize size(opened.model);
  const DiskCost disk(opened.model);
  const Layout layout = opened.experiment.layout;
  int64_t passing = 0;
  for (size_t i = 0; i < opened.budgets.size(); ++i) {
    const VariantSpec& spec = opened.experiment.variants[i];
    const Budget& budget = opened.budgets[i];
    original.Plan(spec.method, budget, opened.calibration.at(spec.seed));
    const DiskBytes own =
        disk.InRun(spec.method, budget, spec.save ? std::optional(layout) : std::nullopt);
    total.disk_bytes += own.kept;
    passing = std::max(passing, own.passing);
    total.variant_bytes.push_back(size.BytesAfter(spec.method, budget, layout));
    if (spec.save) original.Transfer(total.variant_bytes.back());
    const bool computed = spec.method.object->merges() || FitsExperts(spec.method);
    estimate.variants.push_back(
        {original.Keeping(ShapesOf(budget, opened.model.config())[0], computed), opened.encoded,
         opened.context});
  }
  total.disk_bytes += passing;
}

void CostOfAddingVariants(RunEstimate& estimate) {
  CostOfCompressing(estimate);
  OpenedExperiment& opened = estimate.opened;
  const ModelConfig& config = opened.model.config();
  const int64_t head_bytes = CountWeights(config).embedding *
                             static_cast<int64_t>(at::elementSize(estimate.runtime.dtype));
  for (Outside& outside : opened.outside) {
    if (outside.model) {
      estimate.variants.push_back(
          {estimate.CostOf(*outside.model), outside.encoded,
           outside.same_tokens ? opened.context : outside.model->config().context,
           outside.same_tokens ? head_bytes : 0});
    } else if (outside.plan) {
      estimate.variants.push_back({estimate.original().model.Keeping(
                                       {config.experts, config.expert_width}, /*merged=*/true),
                                   opened.encoded, opened.context});
    }
  }
}

}  // namespace

void RequireCheckpointsReplaceable(Run& run) {
  for (size_t i = 0; i < run.experiment.variants.size(); ++i) {
    const VariantSpec& spec = run.experiment.variants[i];
    const std::string checkpoint = CheckpointOf(spec.name);
    const bool saved_before =
        FromLead([&] { return spec.save && exists(run.folder.path() / checkpoint); });
    if (!saved_before) continue;
    const Json inputs = PlanInputsOf(run, spec, run.opened.budgets[i]);
    OnLead([&] {
      const std::string plan = RunVariant{{.name = spec.name}}.File(kPlanFile);
      if (!run.folder.IsCurrent(plan, inputs) ||
          !run.folder.IsCurrent(checkpoint, CheckpointInputs(run, run.folder.RecordedHash(plan)))) {
        run.folder.RequireReplaceable(checkpoint);
      }
    });
  }
}

void AddResultsToCards(Run& run, const Analysis& analysis) {
  for (size_t i = 0; i < run.experiment.variants.size(); ++i) {
    const VariantSpec& spec = run.experiment.variants[i];
    if (!spec.save) continue;
    const std::string card = ModelCard(*run.variants.at(i + 1).model, run.experiment.layout,
                                       run.opened.model, SectionsOfRun(analysis, spec.name));
    if (!run.folder.Revise(CheckpointOf(spec.name), kCardFile, card)) {
      Note(Concat(run.folder.path() / CheckpointOf(spec.name) / kCardFile,
                  ": you have changed it, so it stays without this run's results"));
    }
  }
}

const Stage kAddVariants = {AddVariants, CostOfAddingVariants};

}  // namespace winnow
