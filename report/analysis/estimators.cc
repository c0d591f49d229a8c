#include "report/analysis/estimators.h"

#include <cmath>
#include <functional>
#include <optional>

namespace winnow {
namespace {

using Estimators = std::vector<std::pair<Metric, Estimator>>;

// The values of `field`, where it is defined.
template <typename Sample, typename Field>
std::vector<SampleValue> Defined(const std::vector<Sample>& samples, Field field) {
  std::vector<SampleValue> values;
  for (int i = 0; i < std::ssize(samples); ++i) {
    const std::optional<double> value = std::invoke(field, samples[i]);
    if (value && std::isfinite(*value)) values.push_back({i, *value});
  }
  return values;
}

Estimators EstimatorsFor(const PromptResult& result,
                         const std::vector<RegisteredMetric>& registered) {
  const auto mean = [&](auto field) { return MeanEstimator(Defined(result.completions, field)); };
  const auto median = [&](auto field) {
    return QuantileEstimator(Defined(result.completions, field), 0.5);
  };
  const auto diversity = [&](size_t size) {
    return mean([size](const CompletionResult& completion) { return completion.diversity[size]; });
  };
  Estimators all = {
      {Metric::kCrossPerplexity, median(&CompletionResult::cross_perplexity)},
      {Metric::kCrossPerplexityNoPrompt, median(&CompletionResult::cross_perplexity_no_prompt)},
      {Metric::kLength, mean(&CompletionResult::tokens)},
      {Metric::kStopRate, mean(&CompletionResult::stopped)},
      {Metric::kEmptyRate, mean(&CompletionResult::empty)},
      {Metric::kDiversity2, diversity(0)},
      {Metric::kDiversity3, diversity(1)},
      {Metric::kDiversity4, diversity(2)}};
  for (const RegisteredMetric& metric : registered) {
    const auto value = [&](const CompletionResult& completion) {
      const auto found = completion.values.find(metric.name);
      return found == completion.values.end() ? std::nullopt : std::optional(found->second);
    };
    all.emplace_back(Metric::Of(metric),
                     metric.style.kind == MetricKind::kMedian ? median(value) : mean(value));
  }
  return all;
}

// One row that is not finite leaves the mean undefined: to skip it would flatter a broken model.
Estimators EstimatorsFor(const TextResult& result) {
  const auto over_tokens = [&](double TextRow::*field) {
    std::vector<SampleValue> values;
    for (const TextRow& row : result.rows) {
      values.push_back(
          {static_cast<int>(values.size()), row.*field, static_cast<double>(row.tokens)});
    }
    return MeanEstimator(values);
  };
  const auto perplexity = [nll = over_tokens(&TextRow::nll)](std::span<const int> counts) {
    return std::exp(nll(counts));
  };
  return {{Metric::kPerplexity, perplexity},
          {Metric::kKl, over_tokens(&TextRow::kl)},
          {Metric::kJsd, over_tokens(&TextRow::jsd)},
          {Metric::kTop1, over_tokens(&TextRow::top1)}};
}

Estimators EstimatorsFor(const std::vector<ChoiceResult>& items) {
  const auto accuracy = [](const ChoiceResult& item) {
    return item.right_probability.value_or(item.correct ? 1 : 0);
  };
  return {{Metric::kAccuracy, MeanEstimator(Defined(items, accuracy))},
          {Metric::kAccuracyNormalized,
           MeanEstimator(Defined(items, &ChoiceResult::correct_normalized))}};
}

Estimators EstimatorsFor(const std::vector<TaskResult>& items, const SourceResult& source) {
  Estimators all = {{RankingMetric(source), MeanEstimator(Defined(items, &TaskResult::score))}};
  if (source.prompts.empty()) return all;
  all.emplace_back(Metric::kTaskLength, MeanEstimator(Defined(items, &TaskResult::tokens)));
  all.emplace_back(Metric::kTaskStopRate, MeanEstimator(Defined(items, &TaskResult::stopped)));
  return all;
}

}  // namespace

Estimators EstimatorsOf(const VariantResult& variant, const SourceResult& source,
                        const Results& results) {
  const auto of = [&](const auto& by_source, const auto&... more) {
    const auto found = by_source.find(source.name);
    return found == by_source.end() ? Estimators() : EstimatorsFor(found->second, more...);
  };
  if (source.kind == SourceKind::kPrompts) return of(variant.prompts, results.answer_metrics);
  if (source.kind == SourceKind::kTasks) return of(variant.tasks, source);
  return source.kind == SourceKind::kText ? of(variant.text) : of(variant.choices);
}

}  // namespace winnow
