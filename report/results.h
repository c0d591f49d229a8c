#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/files.h"

namespace winnow {

// One variant's answer to one prompt, as the original scored it.
struct CompletionResult {
  int tokens = 0;  // the stop token included
  bool stopped = false;
  bool empty = false;  // it stopped at once
  bool loops = false;
  std::optional<double> cross_perplexity;            // given the prompt
  std::optional<double> cross_perplexity_no_prompt;  // undefined for a single token
};

// Means over the tokens of the held-out text.
struct TextResult {
  int64_t tokens = 0;
  double nll = 0;
  double kl = 0;  // KL(original || variant)
  double jsd = 0;
  double top1 = 0;
};

enum class VariantKind { kOriginal, kCompressed, kOutside };

struct VariantResult {
  std::string name;  // unique in the run: "original", "reap-25", "m-smoe-50"
  VariantKind kind = VariantKind::kCompressed;
  std::string method;           // when compressed, with its options: "m-smoe:distance=cosine"
  std::optional<double> ratio;  // when compressed: the share of experts removed
  int64_t bytes = 0;            // of the weights, each distinct expert counted once
  int64_t stock_bytes = 0;      // of the weights in the stock layout, where merging saves nothing
  std::optional<TextResult> text;
  std::vector<CompletionResult> completions;  // one per prompt; none if the run had no prompts
};

// All that a report is drawn from.
struct Results {
  std::string model;        // its hub name, or the name of its folder
  std::string fingerprint;  // of the weights, token ids, settings and build behind these results
  std::string version;      // of winnow
  std::string device;
  std::string dtype;
  std::string text_source;                    // what the TextResults were measured on, in words
  std::vector<std::string> kernel_fallbacks;  // tuned kernels that failed their check
  std::vector<VariantResult> variants;        // the original first
};

inline constexpr const char* kResultsFile = "results.json";

// Writes RUN_DIR/results.json. Each variant has its SummaryRecord and then its "completions". A
// value that is undefined or not finite is null.
void WriteResults(const Results& results, const Path& run_folder);
// Reads it back; a null in a TextResult becomes NaN. Figures that follow from others (medians,
// rates) are not read. A missing or damaged file is an InputError.
Results ReadResults(const Path& run_folder);

}  // namespace winnow
