#include "report/results/metric.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

namespace winnow {
namespace {

// To so many significant digits, or as "1.2e8" and "3.0e-5".
template <int kDigits>
std::string Significant(double value) {
  if (value == 0) return "0";
  const std::string rounded = absl::StrFormat("%.*e", kDigits - 1, value);
  const int exponent = std::stoi(rounded.substr(rounded.find('e') + 1));
  if (exponent < -3 || exponent > 4) {
    return absl::StrReplaceAll(absl::StrFormat("%.1e", value),
                               {{"e+0", "e"}, {"e+", "e"}, {"e-0", "e-"}});
  }
  return absl::StrFormat("%.*f", std::max(0, kDigits - 1 - exponent), value);
}

std::string Tenths(double value) { return absl::StrFormat("%.1f", value); }

std::string Rate(double rate) {
  if (rate > 0 && rate < 0.01) return "<1%";
  if (rate > 0.99 && rate < 1) return ">99%";
  return absl::StrFormat("%.0f%%", 100 * rate);
}

}  // namespace

Metric Metric::Of(const RegisteredMetric& registered) {
  const MetricStyle& style = registered.style;
  return {SourceKind::kPrompts, registered.name, style.heading,
          style.kind == MetricKind::kRate ? Notation::kRate : Notation::kThreeDigits};
}

std::string Metric::Format(double value) const {
  switch (notation) {
    case Notation::kThreeDigits:
      return Significant<3>(value);
    case Notation::kFourDigits:
      return Significant<4>(value);
    case Notation::kTenths:
      return Tenths(value);
    case Notation::kThousandths:
      return absl::StrFormat("%.3f", value);
    case Notation::kRate:
      return Rate(value);
    case Notation::kPercent:
      return Tenths(100 * value) + "%";
  }
  return "";
}

std::string Metric::FormatDifference(double difference) const {
  const double size = std::abs(difference);
  const std::string sign = difference > 0 ? "+" : difference < 0 ? "-" : "";
  if (notation == Notation::kRate || notation == Notation::kPercent)
    return sign + (size < 0.0005 ? Significant<1>(100 * size) : Tenths(100 * size)) + " pts";
  return sign + (notation == Notation::kFourDigits ? Significant<3>(size) : Format(size));
}

std::vector<Metric> MetricsOf(const SourceResult& source, const Results& results) {
  switch (source.kind) {
    case SourceKind::kTasks:
      if (source.prompts.empty()) return {RankingMetric(source)};
      return {RankingMetric(source), Metric::kTaskLength, Metric::kTaskStopRate};
    case SourceKind::kText:
      return {Metric::kPerplexity, Metric::kKl,  Metric::kKlP90, Metric::kKlP95,
              Metric::kKlP99,      Metric::kJsd, Metric::kTop1};
    case SourceKind::kChoices:
      return {Metric::kAccuracy, Metric::kAccuracyNormalized};
    case SourceKind::kPrompts:
      break;
  }
  std::vector metrics = {Metric::kCrossPerplexity, Metric::kCrossPerplexityNoPrompt,
                         Metric::kLength, Metric::kStopRate, Metric::kEmptyRate};
  std::ranges::transform(results.answer_metrics, std::back_inserter(metrics), Metric::Of);
  metrics.insert(metrics.end(), {Metric::kDiversity2, Metric::kDiversity3, Metric::kDiversity4});
  return metrics;
}

bool IsMedian(const Metric& metric, const Results& results) {
  return metric == Metric::kCrossPerplexity || metric == Metric::kCrossPerplexityNoPrompt ||
         std::ranges::any_of(results.answer_metrics, [&](const RegisteredMetric& registered) {
           return registered.name == metric.key && registered.style.kind == MetricKind::kMedian;
         });
}

Json ValueOf(const RegisteredMetric& metric, const CompletionResult& answer) {
  const auto found = answer.values.find(metric.name);
  if (found == answer.values.end()) return {};
  return metric.style.kind == MetricKind::kRate ? Json(found->second != 0) : Json(found->second);
}

bool HasFault(const RegisteredMetric& metric, const CompletionResult& answer) {
  return metric.style.fault && ValueOf(metric, answer) == true;
}

Metric RankingMetric(const SourceResult& source) {
  if (source.kind == SourceKind::kText) return Metric::kKl;
  if (source.kind == SourceKind::kTasks)
    return source.is_accuracy ? Metric::kTaskAccuracy : Metric::kMeanScore;
  const bool normalized = source.benchmark.empty() || source.benchmark == "hellaswag";
  return normalized ? Metric::kAccuracyNormalized : Metric::kAccuracy;
}

std::string MetricName(const Metric& metric) {
  return metric == Metric::kKl ? "KL" : absl::AsciiStrToLower(std::string(metric.heading));
}

std::string SourceTitle(const SourceResult& source) {
  constexpr std::array kTitles = {"Prompts: ", "Text: ", "Multiple choice: ", "Tasks: "};
  return kTitles.at(static_cast<size_t>(source.kind)) + source.name;
}

std::string FormatRatio(double ratio) { return absl::StrFormat("%.4g%%", 100 * ratio); }

}  // namespace winnow
