// What a run will do, in a few lines.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "commands/commands.h"
#include "experiments/run_cost.h"
#include "io/units.h"

namespace winnow {
namespace {

std::string Describe(const OpenedExperiment& opened, const RunCost& total) {
  constexpr size_t kIndent = 13;
  std::string out;
  const auto add = [&out](const std::string& label, const auto&... parts) {
    out += Concat(label, std::string(kIndent - label.size(), ' '), parts..., "\n");
  };
  const Experiment& experiment = opened.experiment;
  const ModelConfig& config = opened.model.config();
  add("model", experiment.model, " (", config.model_type, ", ",
      config.moe_layers.empty()
          ? "dense"
          : absl::StrCat(config.moe_layers.size(), " MoE layers of ", config.experts, " experts"),
      ")");
  if (experiment.seeds.size() > 1) add("seeds", absl::StrJoin(experiment.seeds, ", "));
  for (const DataSource& source : opened.calibration.at(experiment.seeds[0])) {
    add("calibration", source.spec().name, " (", source.Describe(), ")");
  }
  if (const auto statistics = StatisticsFor(experiment.methods); !statistics.empty()) {
    add("statistics", absl::StrJoin(statistics, ", "));
  }
  for (size_t i = 0; i < opened.budgets.size(); ++i) {
    const VariantSpec& variant = experiment.variants[i];
    add("variant", variant.name, " (", DescribeBudget(opened.budgets[i]), "; ",
        FormatBytes(total.variant_bytes[i]), variant.save ? "; saved" : "", ")");
  }
  for (const OutsideSpec& spec : experiment.compare) {
    add("variant", spec.name, " (", spec.model, spec.plan, spec.generations, ")");
  }
  for (const PromptSource& source : opened.tasks.prompts()) {
    add("prompts", source.spec.name, " (", source.prompts.size(), ", with up to ",
        experiment.generation.max_new_tokens, " new tokens each)");
  }
  for (const DataSource& source : opened.text) {
    add("text", source.spec().name, " (", source.Describe(), ")");
  }
  for (const ChoiceSource& source : opened.tasks.choices()) {
    add("choices", source.spec.source.name, " (", source.Describe(), ")");
  }
  for (const TaskSource& source : opened.tasks.checked()) {
    if (source.checkers().empty()) add("tasks", source.name(), " (", source.Describe(), ")");
    for (size_t checker = 0; checker < source.checkers().size(); ++checker) {
      const SourceResult marked = source.ResultFor(checker);
      add("tasks", marked.name, " (", marked.description, ")");
    }
  }
  for (const GradedSource& graded : opened.grades)
    add("scores", graded.source.name, " (", graded.source.description, ")");
  if (const auto& depth = experiment.depth) {
    add("depth", opened.tasks.graph().questions.size(), " questions, with up to ",
        depth->generation.max_new_tokens, " new tokens each; ",
        depth->scores.empty() ? "judge: " + depth->judge : Concat("scores: ", depth->scores));
  }
  add("output", opened.folder);
  add("memory", "about ", FormatBytes(total.cost.memory), ", with ", total.cost.Placement());
  if (total.download_bytes > 0) add("download", "about ", FormatBytes(total.download_bytes));
  add("disk", "about ", FormatBytes(total.disk_bytes), " of the ",
      FormatBytes(FreeDisk(opened.folder)), " free");
  add("time", "roughly ", FormatDuration(total.cost.seconds),
      total.cost.slow_generation ? ", with slow generation" : "");
  return out;
}

}  // namespace

std::string DescribeExperiment(const RunRequest& request, const Settings& settings) {
  OpenedExperiment opened(request, settings);
  const Runtime runtime = opened.model.ExpectedRuntime();
  const RunCost total = EstimateRun(opened, MeasureSpeeds(runtime, opened.model.stored_type()));
  return Describe(opened, total);
}

}  // namespace winnow
