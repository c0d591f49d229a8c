// Each command of the command line, as one function. Call them within RunInContext(), whose Context
// says where to compute and whom to report to. Bad input is an InputError, thrown before any long
// work and with nothing written.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/generation.h"
#include "experiments/settings.h"
#include "io/data_spec.h"

namespace winnow {

struct Plan;
struct Results;
struct Statistics;

// The calibration data of `winnow calibrate` and `winnow compress`.
struct DataOptions {
  std::vector<std::string> data;  // each as DataSpec::path, or "self"
  DataSpec reading;               // how those are read; it has no path
  int samples = 0;                // of each source; when 0 all of a file, and a default for "self"
  int max_length = 0;             // a default when 0
  bool pack = false;
};

// The arguments of `winnow tokenize`.
struct TokenizeRequest {
  std::string model;
  DataSpec data;
  // With any of these, the result is the sequences that calibration would take.
  int samples = 0;
  int max_length = 0;  // when 0, packed sequences have their default and others no limit
  bool pack = false;
};

// The arguments of `winnow calibrate`.
struct CalibrateRequest {
  std::string model;
  DataOptions data;
  std::vector<std::string> methods;  // every registered one when there are none
  Path out;
  bool force = false;
};

// The arguments of `winnow compress`.
struct CompressRequest {
  std::string model;
  // Either a plan, or a method with a ratio, a size or a number to keep, and with statistics or
  // data. A refit needs data in any case.
  Path plan;
  std::string method;
  std::string ratio;
  std::string size;
  std::optional<int> keep;
  std::vector<Path> statistics;
  DataOptions data;
  std::vector<std::string> weights;  // SOURCE=WEIGHT
  std::vector<std::string> refit;    // its options, as key=value; none for no refit
  bool compact = false;
  bool drop_mtp = false;
  Path out;
  // In place of the files `plan` and `statistics`, for CompressInMemory().
  std::shared_ptr<const Plan> held_plan;
  std::shared_ptr<const Statistics> held_statistics;

  bool has_plan() const { return !plan.empty() || held_plan; }
  bool has_statistics() const { return !statistics.empty() || held_statistics; }
};

// The arguments of `winnow generate`.
struct GenerateRequest {
  std::string model;
  DataSpec prompts;
  int samples = 0;  // all when 0
  GenerationOptions options;
  Path out;
  bool force = false;
};

// The arguments of `winnow score`.
struct ScoreRequest {
  std::string model;
  DataSpec data;
  int samples = 0;        // all when 0
  std::string reference;  // a model, or empty
  bool no_prompt = false;
  bool per_token = false;
  int max_length = 0;  // rows are cut to this; when 0, one longer than the context is an error
  Path out;
  bool force = false;
};

// The arguments of `winnow report`.
struct ReportRequest {
  Path run;
  std::vector<std::string> methods;  // those to show, in order; all when there are none
  std::vector<std::string> renames;  // METHOD=LABEL
  std::vector<DataSpec> scores;      // of outside graders
  // Limits as [SOURCE=]VALUE. If there are any, they replace those of the run.
  std::vector<std::string> max_kl;
  std::vector<std::string> min_accuracy_kept;
  Path out;  // when empty, the run's folder; or with `methods`, selection/ within it
};

// Where a run's outputs are, and a summary of its results.
struct FinishedRun {
  Path folder;
  std::string summary;  // for a terminal
};

// Fills a new or empty folder with an experiment that runs as it is. Returns its config's path.
Path WriteFirstExperiment(const Path& folder);

// Returns a model's shape and size, and the memory and time it needs. Downloads no weights.
Json InspectModel(const std::string& model, const Settings& settings);
// Returns an entry for each registered method, with its description, statistics and options.
Json ListMethods();
// Checks the tuned kernels, and returns an entry for each kernel and type with the key "passed".
Json TestKernels();
// Calls `consume` with the token ids of each row or sequence of the data, in order.
void TokenizeFile(const TokenizeRequest& request, const Settings& settings,
                  const std::function<void(const Tokens&)>& consume);
// Collects the statistics that the methods need, writes them to a file, and returns a summary.
Json CalibrateModel(const CalibrateRequest& request, const Settings& settings);
// Writes a compressed checkpoint, by a method or a stored plan, and returns a summary.
Json CompressModel(const CompressRequest& request, const Settings& settings);
// Makes the checks of CompressModel(), and returns a summary of what that would do. It writes
// nothing, and downloads weights only to check a stored plan against them.
Json DescribeCompression(const CompressRequest& request, const Settings& settings);
// Completes the prompts, writes the completions as JSON Lines, and returns a summary.
Json GenerateFile(const GenerateRequest& request, const Settings& settings);
// Scores the rows of the data, writes the scores as JSON Lines, and returns a summary.
Json ScoreFile(const ScoreRequest& request, const Settings& settings);
// Runs an experiment, reusing the stages that are finished, and writes its results and report.
// Ranks other than 0 return an empty FinishedRun.
FinishedRun RunExperiment(const RunRequest& request, const Settings& settings);
// Draws the report of a finished run again, from its results alone, with its figures as PDF too.
// The results stay as they are.
FinishedRun RedrawReport(const ReportRequest& request);
// Returns the results that RedrawReport() would draw, and writes nothing.
Results ResultsAsAsked(const ReportRequest& request);
// Makes the checks of RunExperiment(), and returns a description of what that would do. Downloads
// no weights and writes nothing.
std::string DescribeExperiment(const RunRequest& request, const Settings& settings);

}  // namespace winnow
