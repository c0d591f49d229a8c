#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/results.h"

namespace winnow {

enum class CrossPerplexityForm { kGivenPrompt, kNoPrompt };

// A variant's defined cross perplexities, those that are finite and positive, in ascending order.
std::vector<double> CrossPerplexities(const VariantResult& variant, CrossPerplexityForm form);

// What every output says of a variant. A figure is empty where it is undefined or not finite.
struct VariantSummary {
  int64_t bytes = 0;
  bool compact = false;  // the stock layout has another size
  std::optional<double> kl;
  std::optional<double> median_cross_perplexity;
  std::optional<double> median_cross_perplexity_no_prompt;
  std::optional<double> mean_length;  // in tokens
  std::optional<double> stop_rate;    // the rates are shares of the prompts, from 0 to 1
  std::optional<double> empty_rate;
  std::optional<double> loop_rate;
};

VariantSummary SummarizeVariant(const VariantResult& variant);

// One figure of the summary as people read it.
struct SummaryColumn {
  std::string_view upper;  // the heading has two lines; the upper may be empty
  std::string_view lower;
  std::optional<std::string> (*cell)(const VariantSummary&);
  bool is_cross_perplexity = false;

  // Both lines as one: "Stop rate".
  std::string Heading() const;
};

// The columns that have a value for at least one variant, in order.
std::vector<SummaryColumn> SummaryColumns(const Results& results);

// Follows a size that is the compact layout's, and opens the footnote that says so.
inline constexpr std::string_view kCompactMark = "*";
inline constexpr std::string_view kCompactFootnote =
    "* Size in the compact layout. The stock layout repeats merged experts and is larger.";
bool NeedsCompactFootnote(const Results& results);

}  // namespace winnow
