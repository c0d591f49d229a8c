// The command report.

#include "report/report.h"

#include "commands/commands.h"
#include "experiments/config/config_values.h"
#include "experiments/output_place.h"
#include "experiments/run_ledger.h"
#include "io/atomic_output.h"
#include "report/results/grades.h"
#include "report/results/selection.h"
#include "text/data_files.h"

namespace winnow {
namespace {

// A folder that --out has filled is known by this file, which has the hashes of what was written.
constexpr const char* kReportLedger = ".winnow-report.json";

void AddScores(const std::vector<DataSpec>& specs, Results& results) {
  Contenders variants;
  for (const VariantResult& variant : results.variants) variants[variant.name] = variant.contender;
  for (const DataSpec& spec : specs) {
    for (const GradedSource& graded :
         ReadGrades(spec, NameFor(NameOfData(spec)), variants, results.sources))
      AddGrades(graded, results);
  }
}

void AddLimits(const char* flag, LimitKind kind, const std::vector<std::string>& given,
               Results& results) {
  for (const std::string& text : given) {
    AtPlace(Concat(flag, " ", text), [&] {
      const size_t equals = text.rfind('=');
      results.limits.push_back(
          equals == text.npos ? ParseLimit(kind, "", text)
                              : ParseLimit(kind, text.substr(0, equals), text.substr(equals + 1)));
      CheckLimits(results.limits, results.sources);
    });
  }
}

}  // namespace

Results ResultsAsAsked(const ReportRequest& request) {
  Results results = ReadResults(request.run);
  AddScores(request.scores, results);
  if (!request.max_kl.empty() || !request.min_accuracy_kept.empty()) results.limits.clear();
  AddLimits("--max-kl", LimitKind::kKl, request.max_kl, results);
  AddLimits("--min-accuracy-kept", LimitKind::kAccuracyKept, request.min_accuracy_kept, results);
  for (const std::string& renaming : request.renames)
    AtPlace("--rename " + renaming, [&] { RenameMethod(renaming, results); });
  AtPlace("--methods", [&] { SelectMethods(request.methods, results); });
  return results;
}

FinishedRun RedrawReport(const ReportRequest& request) {
  const Results results = ResultsAsAsked(request);
  const Analysis analysis(results);
  // The run's own tables must keep all its methods.
  const Path usual = request.methods.empty() ? request.run : request.run / "selection";
  const Path folder = request.out.empty() ? usual : request.out;
  const bool apart = RealPath(folder) != RealPath(request.run);
  if (apart && !exists(folder / kReportLedger)) {
    RequireNoModelChanges(folder);
    CheckOutputFolder(folder);
    create_directories(folder);
  }
  const OutputClaim claim(folder, "another run is using this folder");
  RunLedger ledger(folder, apart ? kReportLedger : kLedgerFile);
  if (apart) ledger.Start("");
  WriteReport(analysis, folder, std::bind_front(&RunLedger::BeforeReport, &ledger), Pdf::kWith);
  return {folder, SummaryTable(analysis)};
}

}  // namespace winnow
