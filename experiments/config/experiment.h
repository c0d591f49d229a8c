#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eval/answer_cutter.h"
#include "eval/metrics.h"
#include "experiments/data_source.h"
#include "experiments/sizing.h"
#include "report/results/limits.h"
#include "text/choices.h"
#include "text/task_items.h"

namespace winnow {

// The name of the uncompressed model among a run's variants.
inline constexpr const char* kOriginal = "original";
// The value of DepthSpec::judge when no model judges the answers.
inline constexpr const char* kNoJudge = "none";

inline constexpr const char* kGsm8k = "gsm8k";

// A variant that the run makes: one method at one ratio or size, from one seed.
struct VariantSpec {
  std::string name;       // "reap-25", or "reap-25-seed1" with several seeds; also its folder
  std::string contender;  // the name without the seed
  Method method;
  SizeGoal goal;
  uint64_t seed = 0;
  std::string goal_place;  // in the config, for errors
  bool save = false;
};

// A variant that the run evaluates but does not make. Exactly one of `model`, `plan` and
// `generations` is set.
struct OutsideSpec {
  std::string name;
  std::string model;
  Path plan;  // a plan to apply to the original
  DataSpec generations;
  std::optional<double> ratio;  // at which it competes, if the user says
};

// A source of multiple-choice items, and how they are put to a model.
struct ChoiceSpec {
  SourceSpec source;
  std::string field_template;  // of the context; empty for the question as it is
  std::string delimiter = " ";
  std::string benchmark = kAnyBenchmark;  // or kNoBenchmark, or a benchmark's name
};

// A checker with its options.
struct ChosenChecker {
  Json given;        // as a config spells it
  std::string spec;  // as Options::canonical() spells it
  std::shared_ptr<const Checker> object;
};

// A source of tasks: how they are put to a model, and how its answers are marked.
struct TaskSpec {
  SourceSpec source;
  TaskFormat format;
  AnswerBounds bounds;
  int max_new_tokens = 0;
  // If unset, the references decide. With none, the answers are left to an outside grader.
  std::optional<std::vector<ChosenChecker>> checkers;
  std::string benchmark = kAnyBenchmark;  // or kNoBenchmark, or kGsm8k
};

// The settings of the depth study, which has each variant answer a graph of questions.
struct DepthSpec {
  std::vector<DataSpec> files;  // a question graph; or DepthQA's questions, nodes and node_to_q
  GenerationOptions generation;
  double min_k_share = kMinKShare;
  int min_k_tokens = 128;      // Min-K% looks at this many tokens from the start of an answer
  bool given_question = true;  // whether Min-K% scores an answer with its question before it
  std::string split_by;  // the variant whose Min-K% groups the questions; if empty, each one's own
  DataSpec scores;       // the user's own; there is no judge then
  std::string judge;     // a variant's name, a model, or kNoJudge
};

// An experiment's config, with its defaults filled in and its paths absolute.
struct Experiment {
  std::string model;

  uint64_t seed = 0;            // of the evaluation data, and of what is evaluated only once
  std::vector<uint64_t> seeds;  // of the variants; at least one
  std::string date;             // empty if the config gives none
  Json template_args = Json::object();
  bool stop_at_end_of_turn = false;

  std::vector<SourceSpec> calibration;

  std::vector<Method> methods;
  std::vector<double> ratios;
  std::vector<std::string> sizes;  // as the config spells them
  // By ratio and then size, then by method, then by seed. Methods that fix their shape come last.
  std::vector<VariantSpec> variants;
  Layout layout = Layout::kStock;  // of those that are saved

  std::vector<SourceSpec> prompts;
  GenerationOptions generation;
  std::vector<SourceSpec> text;
  std::vector<ChoiceSpec> choices;
  std::vector<TaskSpec> tasks;
  std::vector<SourceSpec> scores;  // from outside graders
  Limits limits;
  std::string limits_place;  // in the config, for errors
  std::optional<DepthSpec> depth;
  std::vector<OutsideSpec> compare;
  std::vector<int> subspace_layers;  // empty if the config gives none
  std::string subspace_place;        // in the config, for errors

  // Returns whether any of the methods needs calibration data.
  bool NeedsData() const;
  // Returns the names of the variants that can be run: the original, the compressed ones, and the
  // outside ones that have a model or a plan.
  std::vector<std::string> ModelNames() const;
};

// Reads a config and loads its plugins, but opens no model and no data. `seed`, if given, replaces
// all of the config's seeds.
Experiment ReadExperiment(const RunRequest& request, std::optional<uint64_t> seed);

// Returns the options that `method` leaves at their defaults and that another of `all` with its
// name sets, as "max_tokens=0". Switches that are off, and the options of their repairs, are left
// out.
std::string DefaultsToShow(const Method& method, const std::vector<Method>& all);

// Returns YAML that ReadExperiment() reads back to the same experiment, from any folder.
std::string ResolvedConfig(const Experiment& experiment);

}  // namespace winnow
