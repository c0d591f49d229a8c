#include "report/record.h"

#include <cmath>
#include <vector>

#include "io/concat.h"
#include "report/escape.h"
#include "report/summary.h"

namespace winnow {
namespace {

std::string CsvCell(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? EscapeCsv(value.get<std::string>()) : DumpLine(value);
}

}  // namespace

Json SummaryRecord(const VariantResult& variant) {
  const VariantSummary summary = SummarizeVariant(variant);
  const TextResult text = variant.text.value_or(TextResult{});
  const auto on_text = [&](double value) {
    return variant.text && std::isfinite(value) ? Json(value) : Json();
  };
  Json record;
  record["name"] = variant.name;
  record["kind"] = kVariantKindNames.at(static_cast<size_t>(variant.kind));
  record["method"] = variant.method.empty() ? Json() : Json(variant.method);
  record["ratio"] = OrNull(variant.ratio);
  record["bytes"] = variant.bytes;
  record["stock_bytes"] = variant.stock_bytes;
  record["text_tokens"] = variant.text ? Json(text.tokens) : Json();
  record["nll"] = on_text(text.nll);
  record["perplexity"] = on_text(std::exp(text.nll));
  record["kl"] = OrNull(summary.kl);
  record["jsd"] = on_text(text.jsd);
  record["top1"] = on_text(text.top1);
  record["prompts"] = variant.completions.size();
  record["median_cross_perplexity"] = OrNull(summary.median_cross_perplexity);
  record["median_cross_perplexity_no_prompt"] = OrNull(summary.median_cross_perplexity_no_prompt);
  record["mean_length"] = OrNull(summary.mean_length);
  record["stop_rate"] = OrNull(summary.stop_rate);
  record["empty_rate"] = OrNull(summary.empty_rate);
  record["loop_rate"] = OrNull(summary.loop_rate);
  return record;
}

std::string SummaryCsv(const Results& results) {
  const Json blank = SummaryRecord({});
  std::vector<std::string> cells;
  for (const auto& field : blank.items()) cells.push_back(field.key());
  std::string csv = Join(cells, ",") + "\n";
  for (const VariantResult& variant : results.variants) {
    cells.clear();
    for (const Json& value : SummaryRecord(variant)) cells.push_back(CsvCell(value));
    csv += Join(cells, ",") + "\n";
  }
  return csv;
}

}  // namespace winnow
