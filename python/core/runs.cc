// Experiments and their results.

#include "commands/commands.h"
#include "python/core/bindings.h"
#include "python/core/data.h"
#include "report/analysis/depth_analysis.h"
#include "report/page/page.h"
#include "report/report.h"
#include "report/results/csv_tables.h"

namespace winnow::python {

// clang-format off
WINNOW_RECORD(RunRequest, "_requests", "RunRequest", visit("config", record.config);
  visit("text", record.text); visit("out", record.out); visit("overrides", record.overrides););
WINNOW_RECORD(ReportRequest, "_requests", "ReportRequest", visit("run", record.run);
  visit("methods", record.methods); visit("renames", record.renames);
  visit("scores", record.scores); visit("max_kl", record.max_kl);
  visit("min_accuracy_kept", record.min_accuracy_kept); visit("out", record.out););
// clang-format on

namespace {

// A run's results as they were when they were read. Their analysis is made when it is first needed.
class HeldResults {
 public:
  explicit HeldResults(const ReportRequest& request) : results_(ResultsAsAsked(request)) {}

  const Analysis& analysis() {
    if (!analysis_) analysis_.emplace(results_);
    return *analysis_;
  }

 private:
  const Results results_;
  std::optional<Analysis> analysis_;
};

std::unique_ptr<HeldResults> Read(const ReportRequest& request) {
  return std::make_unique<HeldResults>(request);
}

Json Everything(HeldResults& results) { return ResultsJson(results.analysis()); }
std::string Summarized(HeldResults& results) { return SummaryTable(results.analysis()); }

// {"columns", "rows"}
Json TableOf(HeldResults& results, const std::string& name) {
  const Analysis& analysis = results.analysis();
  const DataTable table = name == "results"       ? ResultsTable(analysis)
                          : name == "differences" ? DifferencesTable(analysis)
                          : name == "completions" ? CompletionsTable(analysis.results)
                          : name == "marks"       ? MarksTable(analysis.results)
                                                  : DepthValues(analysis.results);
  return {{"columns", table.columns}, {"rows", table.rows}};
}

// A list of {"name", "svg", "csv"}.
Json FiguresOf(HeldResults& results) {
  Json figures = Json::array();
  for (const FigureSection& section : DrawFigures(results.analysis())) {
    for (const Figure& figure : section.figures)
      figures.push_back({{"name", figure.name}, {"svg", figure.drawing.svg}, {"csv", figure.csv}});
  }
  return figures;
}

Path RunInFolder(const RunRequest& request, const Settings& settings) {
  return RunExperiment(request, settings).folder;
}
Path Redraw(const ReportRequest& request) { return RedrawReport(request).folder; }

}  // namespace

void BindRuns(py::module_& module) {
  const py::class_<HeldResults> held(module, "HeldResults", "A finished run's results.");
  const auto add = [&](const char* name, auto function, const auto&... rest) {
    module.def(name, AsCall(function), "caller"_a, rest...);
  };
  add("init", &WriteFirstExperiment, "folder"_a,
      "Writes a first experiment, and returns its config.");
  add("methods", &ListMethods, "Returns what `winnow methods --json` prints.");
  add("run", &RunInFolder, "request"_a, "settings"_a,
      "Runs an experiment, and returns its folder.");
  add("dry_run", &DescribeExperiment, "request"_a, "settings"_a, "Says what a run would do.");
  add("report", &Redraw, "request"_a, "Draws a run's report again, and returns its folder.");
  add("read_results", &Read, "request"_a, "Reads a run's results, and writes nothing.");
  add("results_json", &Everything, "results"_a, "Returns what results.json holds.");
  add("results_summary", &Summarized, "results"_a, "Returns what `winnow run` prints.");
  add("results_table", &TableOf, "results"_a, "name"_a, "Returns the table of NAME.csv.");
  add("results_figures", &FiguresOf, "results"_a, "Draws every figure.");
}

}  // namespace winnow::python
