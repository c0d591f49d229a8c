// The statistics behind a report.

#include "report/report.h"

#include "report/analysis/distribution.h"
#include "tests/internals/internals.h"

namespace winnow::python {
namespace {

// Returns the quantiles "q" and the densities "at" of the ascending "values", and the bound of
// Student's t for each [tail, freedom] of "student".
Json Distribution(const Json& request) {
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
  return answer;
}

// Returns the replicates of the mean and of each quantile "q" of "values", which have "weights" and
// belong to the "owners" among so many "samples", under a "seed".
Json Resampled(const Json& request) {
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
  return answer;
}

// Writes results.json again, as a run would end, and returns the summary for a terminal.
std::string FinishRun(const Path& run_folder, bool draw) {
  const Results results = ReadResults(run_folder);
  const Analysis analysis(results);
  WriteResults(analysis, run_folder);
  if (draw) WriteReport(analysis, run_folder);
  return SummaryTable(analysis);
}

}  // namespace

void BindReportInternals(py::module_& module) {
  module.def("distribution", AsCall(&Distribution));
  module.def("bootstrap", AsCall(&Resampled));
  module.def("finish_run", AsCall(&FinishRun));
}

}  // namespace winnow::python
