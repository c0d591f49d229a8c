// report_probe statistics FILE: quantiles and densities of {"values" (ascending), "q", "at"}, and
//   the bound of Student's t for each [tail, freedom] of "student".
// report_probe bootstrap FILE: the replicates of the mean and of each quantile "q" of "values",
//   which have "weights" and belong to the "owners" among so many "samples", under a "seed".
// report_probe results RUN_DIR: rewrites results.json and prints the terminal's summary.
// report_probe report RUN_DIR: does the same, and writes the report.

#include <iostream>
#include <string>
#include <vector>

#include "io/json.h"
#include "report/analysis/distribution.h"
#include "report/report.h"

namespace winnow {
namespace {

void PrintStatistics(const Path& file) {
  const Json request = ReadJson(file);
  const auto values = Get<std::vector<double>>(request, "values");
  const KernelDensity density(values);
  Json answer;
  answer["bandwidth"] = density.bandwidth();
  for (const double q : Get<std::vector<double>>(request, "q")) {
    answer["quantiles"].push_back(Quantile(values, q));
  }
  for (const double x : Get<std::vector<double>>(request, "at")) {
    answer["densities"].push_back(density.At(x));
  }
  for (const Json& pair : Member(request, "student"))
    answer["student"].push_back(StudentBound(pair[0], pair[1]));
  std::cout << DumpIndented(answer);
}

void PrintBootstrap(const Path& file) {
  const Json request = ReadJson(file);
  const auto owners = Get<std::vector<int>>(request, "owners");
  const auto weights = Get<std::vector<double>>(request, "weights");
  std::vector<SampleValue> values;
  for (const double value : Get<std::vector<double>>(request, "values")) {
    values.push_back({owners.at(values.size()), value, weights.at(values.size())});
  }
  std::vector<Estimator> estimators = {MeanEstimator(values)};
  for (const double q : Get<std::vector<double>>(request, "q")) {
    estimators.push_back(QuantileEstimator(values, q));
  }
  Json answer;
  for (const Replicates& replicates :
       Bootstrap(Get<int>(request, "samples"), estimators, Get<int>(request, "seed"))) {
    answer["values"].push_back(replicates.value);
    answer["resampled"].push_back(replicates.resampled);
  }
  std::cout << DumpLine(answer);
}

void Report(const Path& run_folder, bool draw) {
  const Results results = ReadResults(run_folder);
  const Analysis analysis(results);
  WriteResults(analysis, run_folder);
  if (draw) WriteReport(analysis, run_folder);
  std::cout << SummaryTable(analysis);
}

}  // namespace
}  // namespace winnow

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string command = argv[1];
  if (command == "statistics") {
    winnow::PrintStatistics(argv[2]);
  } else if (command == "bootstrap") {
    winnow::PrintBootstrap(argv[2]);
  } else {
    winnow::Report(argv[2], command == "report");
  }
}
