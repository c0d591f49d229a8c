// report_probe statistics FILE: quantiles and densities of {"values" (ascending), "q", "at"}.
// report_probe report RUN_DIR: rewrites results.json, writes the report and prints the table.

#include <iostream>
#include <string>
#include <vector>

#include "io/json.h"
#include "report/report.h"
#include "report/statistics.h"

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
  std::cout << DumpIndented(answer);
}

void Report(const Path& run_folder) {
  const Results results = ReadResults(run_folder);
  WriteResults(results, run_folder);
  WriteReport(results, run_folder);
  std::cout << SummaryTable(results);
}

}  // namespace
}  // namespace winnow

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  if (std::string(argv[1]) == "statistics") {
    winnow::PrintStatistics(argv[2]);
  } else {
    winnow::Report(argv[2]);
  }
}
