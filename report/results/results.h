// All that a report is drawn from: a value for each sample, from which every table follows.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/files.h"
#include "report/results/estimate.h"
#include "report/results/limits.h"
#include "strategy/metric_style.h"
#include "text/question_graph.h"

namespace winnow {

// The sizes of the n-grams whose diversity is measured.
inline constexpr std::array<int, 3> kNgramSizes = {2, 3, 4};
// The percentiles of the tokens' KL that are reported.
inline constexpr std::array<int, 3> kTailPercentiles = {90, 95, 99};

// A metric of answers that was registered when the run was made. The results describe it, so that
// drawing a report needs no plugin.
struct RegisteredMetric {
  std::string name;
  std::string summary;
  MetricStyle style;  // its field is not empty
};

// The names of MetricKind in results.json.
inline constexpr std::array<const char*, 3> kMetricKinds = {"rate", "mean", "median"};

// One variant's answer to one prompt, as the original scored it.
struct CompletionResult {
  std::string text;
  int tokens = 0;  // the stop token included
  bool stopped = false;
  bool empty = false;                                // it stopped at once
  std::optional<double> cross_perplexity;            // given the prompt
  std::optional<double> cross_perplexity_no_prompt;  // undefined for a single token
  // Distinct over total n-grams, for each of kNgramSizes; undefined for fewer than n tokens.
  std::array<std::optional<double>, kNgramSizes.size()> diversity;
  std::map<std::string, double> values;  // by the name of a RegisteredMetric, where it is defined
};

// The mean JSD between the original and a variant at one position of their own completions.
struct PositionResult {
  int prompts = 0;  // those for which both completions reach this far
  Estimate jsd;
};

// One variant's results on one source of prompts.
struct PromptResult {
  std::vector<CompletionResult> completions;  // one per prompt
  // The JSD at each position, from the first new token. It is empty for the original, and for a
  // variant that has no distribution to compare.
  std::vector<PositionResult> positions;
};

// Means over one row's scored tokens, of which there is at least one.
struct TextRow {
  int64_t tokens = 0;
  double nll = 0;
  double kl = 0;  // KL(original || variant)
  double jsd = 0;
  double top1 = 0;
};

// One variant's results on one source of held-out text.
struct TextResult {
  std::vector<TextRow> rows;
  // The kTailPercentiles of the tokens' KL. Their intervals are stored, since the tokens are not.
  std::array<Estimate, kTailPercentiles.size()> kl_tail;
};

// Whether a variant's likeliest choice for one item is right: by log-likelihood, and (normalised)
// by log-likelihood per character.
struct ChoiceResult {
  bool correct = false;
  bool correct_normalized = false;
  // The right choices' share of the probability. If set, it is the item's accuracy.
  std::optional<double> right_probability;
};

// The mark for one variant's answer to one task. An outside grader gives only the score.
struct TaskResult {
  double score = 0;
  std::string found;  // what the checker compared
  std::string text;   // the answer; kept only with the marks of a source's first checker
  std::optional<int> tokens;
  std::optional<bool> stopped;
};

// The measurements of one variant's answer to one question of the depth study.
struct DepthAnswer {
  std::optional<double> min_k;
  std::optional<double> score;  // from 1 to 5
};

// An expert's mean output over its tokens, on the original's first two principal components.
struct ExpertPoint {
  int expert = 0;  // of the original; or, with a plan, an index into the layer's groups
  double x = 0;
  double y = 0;
};

// The original's experts behind each of a layer's experts. One that is in no group was dropped.
using ExpertGroups = std::vector<std::vector<int>>;

// Whether a variant is the original, was made by the run, or is an entry of the config's `compare`.
enum class VariantKind { kOriginal, kCompressed, kOutside };
// The names of VariantKind in results.json.
inline constexpr std::array<const char*, 3> kVariantKinds = {"original", "compressed", "outside"};

// All that a run measured of one variant. The maps with string keys are keyed by the name of a
// source. An outside variant may lack any source: a file of generations has only prompts, and a
// model with another tokenizer has no text.
struct VariantResult {
  std::string name;  // unique in the run: "original", "reap-25", "reap-25-seed1"
  VariantKind kind = VariantKind::kCompressed;
  std::string method;  // when compressed, with its options: "m-smoe:distance=cosine"
  // The options that it leaves at their defaults while another variant of its method sets them.
  std::string defaults;
  std::string label;  // what a report calls its method, if the user says; it is not stored
  // The share of experts that was asked to be removed. An outside variant has one if it is the
  // original with fewer.
  std::optional<double> ratio;
  // The share of the experts' weights that really was removed. Read it through RemovedShare().
  std::optional<double> removed;
  std::optional<uint64_t> seed;  // when compressed
  // Variants that differ only in their seed share this name, "reap-25". Any other has its own.
  std::string contender;
  std::optional<int64_t> bytes;        // of the weights, each distinct expert counted once
  std::optional<int64_t> stock_bytes;  // in the stock layout, where merging saves nothing
  // All parameters but those of the routed experts that a token does not choose.
  std::optional<int64_t> active_parameters;
  std::string remarks;  // what its method says about the choices that it made

  std::map<std::string, PromptResult> prompts;
  std::map<std::string, TextResult> text;
  std::map<std::string, std::vector<ChoiceResult>> choices;  // one per item
  std::map<std::string, std::vector<TaskResult>> tasks;  // one per task; any variant may lack it
  std::vector<DepthAnswer> depth;                        // one per question, or none

  std::map<int, ExpertGroups> groups;  // by decoder layer, for a variant that has a plan
  // By decoder layer, for a few layers. An expert that no token reached has no point.
  std::map<int, std::vector<ExpertPoint>> subspace;
};

enum class SourceKind { kPrompts, kText, kChoices, kTasks };
// The names of SourceKind in results.json.
inline constexpr std::array<const char*, 4> kSourceKinds = {"prompts", "text", "choices", "tasks"};

// Describes one source of evaluation data. Its name is unique among the sources of its kind.
struct SourceResult {
  SourceKind kind = SourceKind::kText;
  std::string name;                  // in any script; see FileNameFor()
  std::string description;           // in words: "16 sequences, 4096 tokens"
  std::vector<std::string> prompts;  // as people read them, for kPrompts and kTasks
  std::string benchmark;             // for kChoices in a benchmark's form: "mmlu"
  // For kTasks. `prompts` and `references` are empty unless the variants have their answers' text.
  std::vector<std::string> ids;
  std::vector<std::string> references;
  bool is_accuracy = true;  // whether every score is from 0 to 1
  // Whether it has a further checker's marks for another source's answers. It then has no contest,
  // and only those limits that name it.
  bool is_second_mark = false;
};

// The depth study's questions, and how the answers were measured.
struct DepthStudy {
  QuestionGraph graph;
  // `min_k` and `scored_by` are descriptions for the figures to print.
  std::string min_k;      // "Min-20% of each answer's first 128 tokens, given the question"
  std::string scored_by;  // "scores judged by NAME" or "scores from FILE"; empty with no scores
  // The variant whose Min-K% splits every model's questions; when empty, each model's own.
  std::string split_by;
};

// The time that one stage of a run took.
struct Timing {
  std::string stage;  // its output, within the run's folder
  double seconds = 0;
  bool reused = false;  // the time is an earlier run's
};

// All that a run measured, and how it was made. It is stored as results.json.
struct Results {
  std::string model;        // its hub name, or the name of its folder
  std::string fingerprint;  // of the weights, token ids, settings and build behind these results
  std::string version;      // of winnow
  std::string libtorch;     // its version
  std::string device;
  std::string dtype;
  uint64_t seed = 0;                          // of the bootstrap too
  std::string config;                         // resolved, as YAML
  std::vector<std::string> kernel_fallbacks;  // tuned kernels that failed their check
  std::vector<std::string> warnings;          // what a reader must know, such as overlapping data
  std::vector<Timing> timings;

  std::vector<SourceResult> sources;  // in the config's order within each kind
  std::vector<RegisteredMetric> answer_metrics;
  Limits limits;
  std::optional<DepthStudy> depth;
  int experts = 0;  // of the original, in each MoE layer
  // REAP's saliency of the original's experts, by decoder layer. Empty without calibration.
  std::map<int, std::vector<double>> saliency;
  // The share of the variance along each of the two components, for the layers of the subspace.
  std::map<int, std::array<double, 2>> subspace_variance;

  std::vector<VariantResult> variants;  // the original first
};

inline constexpr const char* kResultsFile = "results.json";
inline constexpr int kResultsFormat = 1;

// Reads RUN_DIR/results.json, skipping the values that an Analysis derives. Throws an InputError if
// the file is missing or damaged, or its parts do not fit each other.
Results ReadResults(const Path& run_folder);

}  // namespace winnow
