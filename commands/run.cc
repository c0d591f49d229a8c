// Runs an experiment. One model is on the device at a time: the original calibrates, each variant
// does all that needs its own weights, and the original and the judge then read all the answers.

#include <torch/headeronly/version.h>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "commands/commands.h"
#include "distributed/ranks.h"
#include "experiments/run_cost.h"
#include "experiments/stages/stages.h"
#include "io/build.h"
#include "report/report.h"
#include "text/data_files.h"

namespace winnow {
namespace {

// A variant that is gone is named once, by its folder.
void WarnOfLeftovers(const Run& run) {
  std::set<std::string> places;
  for (const std::string& output : run.folder.Leftovers()) {
    const auto owns = [&](const RunVariant& variant) {
      return output.starts_with(variant.File(""));
    };
    const bool gone = output.starts_with(kVariantsFolder) &&
                      std::none_of(run.variants.begin(), run.variants.end(), owns);
    places.insert(gone ? output.substr(0, output.find('/', output.find('/') + 1)) : output);
  }
  if (places.empty()) return;
  Warn(Concat(run.folder.path(), ": left from other settings, and no part of these results: ",
              absl::StrJoin(places, ", ")));
}

Results Collect(Run& run) {
  const Runtime& runtime = run.opened.model.runtime();
  Results results = std::move(run.results);
  results.model = run.opened.model.title();
  results.fingerprint = run.Fingerprint();
  results.version = Version();
  results.libtorch = TORCH_VERSION;
  results.device = runtime.device.str();
  results.dtype = DtypeName(runtime.arithmetic());
  results.seed = run.experiment.seed;
  results.config = ResolvedConfig(run.experiment);
  results.kernel_fallbacks = run.folder.kernel_fallbacks();
  results.warnings = run.opened.warnings;
  results.answer_metrics = run.opened.answer_metrics;
  results.timings = run.folder.timings();
  for (RunVariant& variant : run.variants) results.variants.push_back(std::move(variant.result));
  for (const GradedSource& graded : run.opened.grades) AddGrades(graded, results);
  results.limits = run.experiment.limits;
  return results;
}

BeforeChange GuardOf(RunLedger& ledger) {
  return std::bind_front(&RunLedger::BeforeReport, &ledger);
}

// Results must never stand beside another config than their own.
void ReplaceConfig(Run& run, const Path& given) {
  RunLedger& ledger = run.folder.ledger();
  RemoveResults(run.opened.folder, GuardOf(ledger));
  const Path path = run.opened.folder / kResolvedConfigFile;
  const std::string resolved = ResolvedConfig(run.experiment);
  if (RealPath(given) != RealPath(path)) {
    ledger.BeforeReport(path, resolved);
    WriteFileAtomically(path, resolved);
  } else if (ReadFile(path) != resolved) {
    Warn(Concat(path,
                ": stays as it is, since it is this run's input; the settings that were used ",
                "are under 'config' in ", kResultsFile));
  }
}

}  // namespace

FinishedRun RunExperiment(const RunRequest& request, const Settings& settings) {
  OpenedExperiment opened(request, settings);
  EstimateRun(opened);
  Run run(opened);
  opened.SettleBudgets();
  RequireCheckpointsReplaceable(run);
  if (IsLead()) ReplaceConfig(run, request.config);

  for (const Stage& stage : Stages()) stage.run(run);
  if (!IsLead()) return {};
  run.folder.Finish();

  const std::vector<Timing>& timings = run.folder.timings();
  const auto reused = std::count_if(timings.begin(), timings.end(), std::mem_fn(&Timing::reused));
  if (reused > 0) Note(absl::StrCat("reused ", reused, " finished stages"));
  WarnOfLeftovers(run);
  const Results results = Collect(run);
  const Analysis analysis(results);
  WriteResults(analysis, opened.folder, GuardOf(run.folder.ledger()));
  WriteReport(analysis, opened.folder, GuardOf(run.folder.ledger()));
  AddResultsToCards(run, analysis);
  return {opened.folder, SummaryTable(analysis)};
}

}  // namespace winnow
