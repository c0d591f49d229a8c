#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "report/analysis/faults.h"
#include "report/figures/figures.h"
#include "report/figures/source_figures.h"
#include "report/figures/violin_sheet.h"

namespace winnow {
namespace {

struct Form {
  std::string name;
  Metric metric;
  std::optional<double> CompletionResult::*value;
  std::string note;
};

// The completions' values that a logarithmic axis can show, in ascending order. An empty answer's
// is left out: it is the surprise at one token, and can be in the billions.
std::vector<double> PooledValues(const VariantFigures& contender, const std::string& source,
                                 const Form& form, std::string& csv) {
  std::vector<double> values;
  for (const VariantResult* variant : contender.variants) {
    const auto found = variant->prompts.find(source);
    if (found == variant->prompts.end()) continue;
    const std::vector<CompletionResult>& completions = found->second.completions;
    for (size_t prompt = 0; prompt < completions.size(); ++prompt) {
      const std::optional<double>& value = completions[prompt].*form.value;
      csv += ContenderCsvRow(contender, {OrNull(variant->seed), prompt, OrNull(value)});
      if (!completions[prompt].empty && value && std::isfinite(*value) && *value > 0)
        values.push_back(*value);
    }
  }
  std::sort(values.begin(), values.end());
  return values;
}

// Adds a row to the table under the violins, unless no contender has a value for it.
void AddPerplexityRow(ViolinSheet& sheet, std::string_view heading,
                      const std::function<std::string(const VariantFigures&)>& cell) {
  const auto has_value = [&](const VariantFigures* contender) { return !cell(*contender).empty(); };
  if (std::none_of(sheet.contenders.begin(), sheet.contenders.end(), has_value)) return;
  sheet.headings.emplace_back(heading);
  for (const VariantFigures* contender : sheet.contenders) {
    sheet.columns[contender].cells.push_back(has_value(contender) ? cell(*contender) : "–");
  }
}

void AddMetricRow(ViolinSheet& sheet, const Metric& metric, const std::string& source) {
  AddPerplexityRow(sheet, metric.heading, [&](const VariantFigures& contender) {
    const std::optional<Estimate> estimate = contender.Get(metric, source);
    return estimate ? metric.Format(estimate->value) : "";
  });
}

// What a reader needs beside cross perplexity, which misleads on its own.
void AddTable(ViolinSheet& sheet, const Results& results, const std::string& source,
              const Form& form) {
  AddPerplexityRow(sheet, "n", [&](const VariantFigures& contender) {
    return std::to_string(sheet.columns[&contender].sorted.size());
  });
  Metric median = form.metric;
  median.heading = "Median";
  AddMetricRow(sheet, median, source);
  for (const Metric& metric : {Metric::kLength, Metric::kStopRate, Metric::kEmptyRate})
    AddMetricRow(sheet, metric, source);
  for (const RegisteredMetric& metric : results.answer_metrics)
    AddMetricRow(sheet, Metric::Of(metric), source);
  const auto text = std::find_if(results.sources.begin(), results.sources.end(),
                                 [](const SourceResult& s) { return s.kind == SourceKind::kText; });
  if (text != results.sources.end()) {
    AddMetricRow(sheet, Metric::kKl, text->name);
    if (HasSeveralSources(results, SourceKind::kText)) {
      sheet.notes.push_back("KL is measured on the text " + text->name + ".");
    }
  }
  AddPerplexityRow(sheet, "Size",
                   [](const VariantFigures& contender) { return SizeText(contender.first()); });
  if (HasActiveParameters(results)) {
    AddPerplexityRow(sheet, "Active",
                     [](const VariantFigures& contender) { return ActiveText(contender.first()); });
  }
  if (std::any_of(sheet.contenders.begin(), sheet.contenders.end(),
                  [](const VariantFigures* contender) { return IsCompact(contender->first()); })) {
    sheet.notes.emplace_back(kCompactFootnote);
  }
}

std::optional<Figure> DrawViolins(const Analysis& analysis, const std::string& source,
                                  const Form& form) {
  ViolinSheet sheet;
  sheet.contenders = ContendersWhere(analysis, [&](const VariantFigures& contender) {
    return contender.Get(Metric::kLength, source).has_value();
  });
  std::string csv = ContenderCsvHeader({"seed", "prompt", "cross_perplexity"});
  bool any_value = false;
  bool any_degenerate = false;
  bool any_empty = false;
  for (const VariantFigures* contender : sheet.contenders) {
    sheet.columns[contender].sorted = PooledValues(*contender, source, form, csv);
    for (const VariantResult* variant : contender->variants) {
      sheet.columns[contender].empty += static_cast<int>(
          std::ranges::count_if(variant->prompts.at(source).completions, &CompletionResult::empty));
    }
    any_empty |= sheet.columns[contender].empty > 0;
    any_value |= !sheet.columns[contender].sorted.empty();
    any_degenerate |= contender->degenerate();
  }
  if (!any_value) return std::nullopt;

  sheet.notes.push_back(form.note + PromptSourceNote(analysis.results, source) +
                        " The black bar spans the quartiles, and the white line is the median.");
  if (HasSeveralSeeds(sheet.contenders)) {
    sheet.notes.emplace_back("A violin pools the completions of its seeds.");
  }
  if (any_empty) {
    sheet.notes.emplace_back(
        "Empty answers are counted under a violin, and are not in it or in n. The row Median, like "
        "the report's tables, is over all answers that have a value.");
  }
  if (any_degenerate) {
    sheet.notes.push_back("Degenerate: it " + DegeneracyRule(analysis.results) +
                          " than the original. "
                          "Loops are easy to predict, so a low value is no merit there.");
  }
  AddTable(sheet, analysis.results, source, form);
  return Figure{.drawing = DrawViolinSheet(sheet, analysis.results), .csv = std::move(csv)};
}

Figures ViolinFigures(const Analysis& analysis, const Form& form) {
  return FigurePerPromptSource(analysis.results, form.name, [&](const std::string& source) {
    return DrawViolins(analysis, source, form);
  });
}

}  // namespace

Figures CrossPerplexityFigures(const Analysis& analysis) {
  return ViolinFigures(
      analysis, {"cross-perplexity", Metric::kCrossPerplexity, &CompletionResult::cross_perplexity,
                 "The original model scores each completion given its prompt."});
}

Figures CrossPerplexityNoPromptFigures(const Analysis& analysis) {
  return ViolinFigures(analysis,
                       {"cross-perplexity-no-prompt", Metric::kCrossPerplexityNoPrompt,
                        &CompletionResult::cross_perplexity_no_prompt,
                        "The original model scores each completion alone, from its second token."});
}

}  // namespace winnow
