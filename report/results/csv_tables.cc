#include "report/results/csv_tables.h"

#include <vector>

#include "report/analysis/size_classes.h"

namespace winnow {
namespace {

// Results of version 0.1.0 do not record it, and their table stays as it was.
bool HasRemoved(const Results& results) {
  return std::ranges::any_of(
      results.variants, [](const VariantResult& variant) { return variant.removed.has_value(); });
}

void AddResults(const VariantFigures& measured, const Results& results, DataTable& table) {
  const VariantResult& variant = measured.first();
  const auto add = [&](const Json& source, const Json& samples, const Json& metric,
                       const std::optional<Estimate>& estimate) {
    std::vector<Json> cells = WithEstimate(
        {measured.name, kVariantKinds.at(static_cast<size_t>(variant.kind)),
         variant.method.empty() ? Json() : Json(variant.method), OrNull(variant.ratio),
         measured.variants.size() > 1 ? Json() : OrNull(variant.seed), OrNull(variant.bytes),
         OrNull(variant.stock_bytes), measured.degenerate(), source, samples, metric},
        estimate);
    if (HasActiveParameters(results)) cells.push_back(OrNull(variant.active_parameters));
    if (HasRemoved(results)) cells.push_back(OrNull(RemovedShare(variant, results)));
    table.rows.push_back(std::move(cells));
  };
  const size_t earlier = table.rows.size();
  for (const SourceResult& source : results.sources) {
    if (!measured.MeasuredOn(source)) continue;
    for (const Metric& metric : MetricsOf(source, results)) {
      add(source.name, SampleCount(results, source), metric.key, measured.Get(metric, source.name));
    }
  }
  if (table.rows.size() == earlier) add({}, {}, {}, std::nullopt);
}

void AddDifferences(const VariantFigures& a, const VariantFigures& b, const Results& results,
                    DataTable& table) {
  for (const SourceResult& source : results.sources) {
    if (!a.MeasuredOn(source) || !b.MeasuredOn(source)) continue;
    for (const Metric& metric : MetricsOf(source, results)) {
      table.rows.push_back(WithEstimate({a.name, b.name, source.name, metric.key},
                                        PairedDifference(a, b, metric, source.name)));
    }
  }
}

}  // namespace

DataTable ResultsTable(const Analysis& analysis) {
  DataTable table{{"name", "kind", "method", "ratio", "seed", "bytes", "stock_bytes", "degenerate",
                   "source", "samples", "metric", "value", "low", "high"}};
  if (HasActiveParameters(analysis.results)) table.columns.emplace_back("active_parameters");
  if (HasRemoved(analysis.results)) table.columns.emplace_back("removed");
  for (const VariantFigures& variant : analysis.variants)
    AddResults(variant, analysis.results, table);
  for (const VariantFigures& contender : analysis.contenders) {
    if (contender.variants.size() > 1) AddResults(contender, analysis.results, table);
  }
  return table;
}

DataTable DifferencesTable(const Analysis& analysis) {
  DataTable table{{"name", "versus", "source", "metric", "difference", "low", "high"}};
  const std::vector<VariantFigures>& contenders = analysis.contenders;
  for (size_t later = 1; later < contenders.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier)
      AddDifferences(contenders[later], contenders[earlier], analysis.results, table);
  }
  return table;
}

DataTable MarksTable(const Results& results) {
  DataTable table{
      {"name", "source", "id", "score", "found", "reference", "tokens", "stopped", "text"}};
  for (const SourceResult& source : results.sources) {
    for (const VariantResult& variant : results.variants) {
      if (source.kind != SourceKind::kTasks || !variant.tasks.contains(source.name)) continue;
      for (size_t i = 0; i < source.ids.size(); ++i) {
        const TaskResult& mark = variant.tasks.at(source.name)[i];
        table.rows.push_back({variant.name, source.name, source.ids[i], mark.score, mark.found,
                              source.prompts.empty() ? "" : source.references[i],
                              OrNull(mark.tokens), OrNull(mark.stopped), mark.text});
      }
    }
  }
  return table;
}

DataTable CompletionsTable(const Results& results) {
  DataTable table{{"name", "source", "prompt", "tokens", "stopped", "empty"}};
  for (const RegisteredMetric& metric : results.answer_metrics)
    table.columns.push_back(metric.style.field);
  table.columns.insert(table.columns.end(),
                       {"cross_perplexity", "cross_perplexity_no_prompt", "text"});
  for (const VariantResult& variant : results.variants) {
    for (const auto& [source, answers] : variant.prompts) {
      int prompt = 0;
      for (const CompletionResult& answer : answers.completions) {
        std::vector<Json> cells = {variant.name,  source,         ++prompt,
                                   answer.tokens, answer.stopped, answer.empty};
        for (const RegisteredMetric& metric : results.answer_metrics)
          cells.push_back(ValueOf(metric, answer));
        cells.insert(cells.end(), {OrNull(answer.cross_perplexity),
                                   OrNull(answer.cross_perplexity_no_prompt), answer.text});
        table.rows.push_back(std::move(cells));
      }
    }
  }
  return table;
}

}  // namespace winnow
