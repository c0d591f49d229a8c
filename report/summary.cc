#include "report/summary.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "io/units.h"
#include "report/statistics.h"

namespace winnow {
namespace {

std::optional<double> MedianOf(const std::vector<double>& sorted) {
  if (sorted.empty()) return std::nullopt;
  return Quantile(sorted, 0.5);
}

template <typename Field>
std::optional<double> MeanOf(const VariantResult& variant, Field CompletionResult::*field) {
  if (variant.completions.empty()) return std::nullopt;
  double sum = 0;
  for (const CompletionResult& completion : variant.completions) sum += completion.*field;
  return sum / static_cast<double>(variant.completions.size());
}

// "1.2e8", "3.0e-5".
std::string Scientific(double value) {
  return absl::StrReplaceAll(absl::StrFormat("%.1e", value),
                             {{"e+0", "e"}, {"e+", "e"}, {"e-0", "e-"}});
}

std::string FormatKl(double kl) {
  if (kl == 0) return "0";
  return std::abs(kl) < 0.001 || kl >= 1000 ? Scientific(kl) : absl::StrFormat("%.3f", kl);
}

std::string FormatPerplexity(double value) {
  if (value >= 99999.5) return Scientific(value);
  return absl::StrFormat("%.*f", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value);
}

std::string FormatLength(double tokens) { return absl::StrFormat("%.1f", tokens); }

// "0%" is kept for none and "100%" for all.
std::string FormatRate(double rate) {
  if (rate > 0 && rate < 0.01) return "<1%";
  if (rate > 0.99 && rate < 1) return ">99%";
  return absl::StrFormat("%.0f%%", 100 * rate);
}

std::optional<std::string> SizeCell(const VariantSummary& summary) {
  return FormatBytes(summary.bytes).append(summary.compact ? kCompactMark : "");
}

template <std::optional<double> VariantSummary::*kField, std::string (*kFormat)(double)>
std::optional<std::string> Cell(const VariantSummary& summary) {
  if (!(summary.*kField)) return std::nullopt;
  return kFormat(*(summary.*kField));
}

constexpr std::array<SummaryColumn, 8> kColumns = {{
    {"", "Size", SizeCell},
    {"", "KL", Cell<&VariantSummary::kl, FormatKl>},
    {"Median cross", "perplexity", Cell<&VariantSummary::median_cross_perplexity, FormatPerplexity>,
     true},
    {"Median,", "no prompt",
     Cell<&VariantSummary::median_cross_perplexity_no_prompt, FormatPerplexity>, true},
    {"Mean", "length", Cell<&VariantSummary::mean_length, FormatLength>},
    {"Stop", "rate", Cell<&VariantSummary::stop_rate, FormatRate>},
    {"Empty", "rate", Cell<&VariantSummary::empty_rate, FormatRate>},
    {"Loop", "rate", Cell<&VariantSummary::loop_rate, FormatRate>},
}};

}  // namespace

std::vector<double> CrossPerplexities(const VariantResult& variant, CrossPerplexityForm form) {
  std::vector<double> values;
  for (const CompletionResult& completion : variant.completions) {
    const std::optional<double>& value = form == CrossPerplexityForm::kGivenPrompt
                                             ? completion.cross_perplexity
                                             : completion.cross_perplexity_no_prompt;
    if (value && std::isfinite(*value) && *value > 0) values.push_back(*value);
  }
  std::sort(values.begin(), values.end());
  return values;
}

VariantSummary SummarizeVariant(const VariantResult& variant) {
  VariantSummary summary{.bytes = variant.bytes,
                         .compact = variant.stock_bytes != variant.bytes,
                         .median_cross_perplexity = MedianOf(
                             CrossPerplexities(variant, CrossPerplexityForm::kGivenPrompt)),
                         .median_cross_perplexity_no_prompt =
                             MedianOf(CrossPerplexities(variant, CrossPerplexityForm::kNoPrompt)),
                         .mean_length = MeanOf(variant, &CompletionResult::tokens),
                         .stop_rate = MeanOf(variant, &CompletionResult::stopped),
                         .empty_rate = MeanOf(variant, &CompletionResult::empty),
                         .loop_rate = MeanOf(variant, &CompletionResult::loops)};
  if (variant.text && std::isfinite(variant.text->kl)) summary.kl = variant.text->kl;
  return summary;
}

std::string SummaryColumn::Heading() const {
  return std::string(upper).append(upper.empty() ? "" : " ").append(lower);
}

std::vector<SummaryColumn> SummaryColumns(const Results& results) {
  std::vector<SummaryColumn> columns;
  for (const SummaryColumn& column : kColumns) {
    const auto has_value = [&](const VariantResult& variant) {
      return column.cell(SummarizeVariant(variant)).has_value();
    };
    if (std::any_of(results.variants.begin(), results.variants.end(), has_value)) {
      columns.push_back(column);
    }
  }
  return columns;
}

bool NeedsCompactFootnote(const Results& results) {
  return std::any_of(
      results.variants.begin(), results.variants.end(),
      [](const VariantResult& variant) { return SummarizeVariant(variant).compact; });
}

}  // namespace winnow
