#include "report/results/csv_tables.h"

#include <vector>

#include "report/analysis/size_classes.h"
#include "report/results/csv.h"

namespace winnow {
namespace {

// Results of version 0.1.0 do not record it, and their table stays as it was.
bool HasRemoved(const Results& results) {
  return std::ranges::any_of(
      results.variants, [](const VariantResult& variant) { return variant.removed.has_value(); });
}

std::string ResultRows(const VariantFigures& measured, const Results& results) {
  const VariantResult& variant = measured.first();
  const auto row = [&](const Json& source, const Json& samples, const Json& metric,
                       const std::optional<Estimate>& estimate) {
    std::vector<Json> cells = WithEstimate(
        {measured.name, kVariantKinds.at(static_cast<size_t>(variant.kind)),
         variant.method.empty() ? Json() : Json(variant.method), OrNull(variant.ratio),
         measured.variants.size() > 1 ? Json() : OrNull(variant.seed), OrNull(variant.bytes),
         OrNull(variant.stock_bytes), measured.degenerate(), source, samples, metric},
        estimate);
    if (HasActiveParameters(results)) cells.push_back(OrNull(variant.active_parameters));
    if (HasRemoved(results)) cells.push_back(OrNull(RemovedShare(variant, results)));
    return CsvRow(cells);
  };
  std::string rows;
  for (const SourceResult& source : results.sources) {
    if (!measured.MeasuredOn(source)) continue;
    for (const Metric& metric : MetricsOf(source, results)) {
      rows += row(source.name, SampleCount(results, source), metric.key,
                  measured.Get(metric, source.name));
    }
  }
  return rows.empty() ? row({}, {}, {}, std::nullopt) : rows;
}

std::string DifferenceRows(const VariantFigures& a, const VariantFigures& b,
                           const Results& results) {
  std::string rows;
  for (const SourceResult& source : results.sources) {
    if (!a.MeasuredOn(source) || !b.MeasuredOn(source)) continue;
    for (const Metric& metric : MetricsOf(source, results)) {
      rows += CsvRow(WithEstimate({a.name, b.name, source.name, metric.key},
                                  PairedDifference(a, b, metric, source.name)));
    }
  }
  return rows;
}

}  // namespace

std::string ResultsCsv(const Analysis& analysis) {
  std::string csv =
      "name,kind,method,ratio,seed,bytes,stock_bytes,degenerate,source,samples,metric,value,low,"
      "high";
  csv += HasActiveParameters(analysis.results) ? ",active_parameters" : "";
  csv += HasRemoved(analysis.results) ? ",removed\n" : "\n";
  for (const VariantFigures& variant : analysis.variants)
    csv += ResultRows(variant, analysis.results);
  for (const VariantFigures& contender : analysis.contenders) {
    if (contender.variants.size() > 1) csv += ResultRows(contender, analysis.results);
  }
  return csv;
}

std::string DifferencesCsv(const Analysis& analysis) {
  std::string csv = "name,versus,source,metric,difference,low,high\n";
  const std::vector<VariantFigures>& contenders = analysis.contenders;
  for (size_t later = 1; later < contenders.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      csv += DifferenceRows(contenders[later], contenders[earlier], analysis.results);
    }
  }
  return csv;
}

std::string MarksCsv(const Results& results) {
  std::string rows;
  for (const SourceResult& source : results.sources) {
    for (const VariantResult& variant : results.variants) {
      if (source.kind != SourceKind::kTasks || !variant.tasks.contains(source.name)) continue;
      for (size_t i = 0; i < source.ids.size(); ++i) {
        const TaskResult& mark = variant.tasks.at(source.name)[i];
        rows += CsvRow({variant.name, source.name, source.ids[i], mark.score, mark.found,
                        source.prompts.empty() ? "" : source.references[i], OrNull(mark.tokens),
                        OrNull(mark.stopped), mark.text});
      }
    }
  }
  return rows.empty() ? "" : "name,source,id,score,found,reference,tokens,stopped,text\n" + rows;
}

std::string CompletionsCsv(const Results& results) {
  std::string rows;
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
        rows += CsvRow(cells);
      }
    }
  }
  if (rows.empty()) return "";
  std::string header = "name,source,prompt,tokens,stopped,empty,";
  for (const RegisteredMetric& metric : results.answer_metrics) header += metric.style.field + ",";
  return header + "cross_perplexity,cross_perplexity_no_prompt,text\n" + rows;
}

}  // namespace winnow
