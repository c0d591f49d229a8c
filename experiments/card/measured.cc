// What a card says of a finished run.

#include "experiments/card/model_card.h"
#include "experiments/card/public_text.h"
#include "report/analysis/rulings.h"
#include "report/analysis/shipping.h"
#include "report/paper/table_text.h"
#include "report/plot/escape.h"

namespace winnow {
namespace {

std::vector<Metric> CardMetrics(const SourceResult& source, const Results& results) {
  if (source.kind == SourceKind::kText) return {Metric::kKl, Metric::kPerplexity, Metric::kTop1};
  if (source.kind != SourceKind::kPrompts) return {RankingMetric(source)};
  std::vector metrics = {Metric::kCrossPerplexity, Metric::kStopRate, Metric::kEmptyRate};
  std::ranges::transform(results.answer_metrics, std::back_inserter(metrics), Metric::Of);
  return metrics;
}

std::string Cell(const VariantFigures& measured, const Metric& metric, const std::string& source) {
  const std::optional<Estimate> estimate = measured.Get(metric, source);
  if (!estimate) return "–";
  const std::optional<Interval>& interval = estimate->interval;
  std::string text = metric.Format(estimate->value);
  if (interval && interval->low < interval->high)
    text += Concat(" (", metric.Format(interval->low), " to ", metric.Format(interval->high), ")");
  return EscapeMarkdown(text);
}

std::string Caveats(const Analysis& analysis, const VariantFigures& variant) {
  std::string text;
  const auto add = [&](const std::string& sentence) {
    text += "\n" + EscapeMarkdown(sentence) + "\n";
  };
  if (variant.degenerate()) add("Warning: " + FaultSentence(variant));
  if (analysis.results.limits.empty()) return text;
  for (const Trial& trial : DecideShipping(analysis).trials) {
    if (trial.contender->name != variant.first().contender) continue;
    constexpr std::array kWords = {"meets", "is not shown to meet", "does not meet"};
    const char* words = kWords.at(static_cast<size_t>(trial.standing));
    // With several seeds, the reason may give another seed's figures.
    const size_t seeds = trial.contender->seeds.size();
    add(seeds > 1
            ? Concat("Judged over its ", seeds, " seeds, its method ", words, " the run's limits.")
            : Concat("It ", words, " the run's limits: ", trial.reason, "."));
  }
  return text;
}

}  // namespace

CardSections SectionsOfRun(const Analysis& analysis, const std::string& name) {
  const Results& results = analysis.results;
  const VariantFigures& variant =
      *std::ranges::find(analysis.variants, name, &VariantFigures::name);
  std::vector<std::vector<std::string>> rows = {{"Data", "Metric", "Original", "This model"}};
  for (const SourceResult* source : SourcesByWeight(results)) {
    if (!variant.MeasuredOn(*source)) continue;
    std::string data = EscapeMarkdown(Concat(source->name, ": ", source->description));
    for (const Metric& metric : CardMetrics(*source, results)) {
      rows.push_back({std::exchange(data, ""), EscapeMarkdown(metric.heading),
                      Cell(analysis.variants.front(), metric, source->name),
                      Cell(variant, metric, source->name)});
    }
  }
  CardSections sections;
  sections.recipe =
      Concat("It is the variant ", EscapeMarkdown(name),
             " of `winnow run experiment.yaml`, with this config beside its data:\n\n",
             CodeBlock("yaml", PublicConfig(results.config)));
  if (rows.size() == 1) return sections;
  sections.measured = Concat(
      MarkdownTable(rows), "\nIn brackets are 95% bootstrap intervals. The arithmetic was ",
      EscapeMarkdown(results.dtype), ", on ", EscapeMarkdown(results.device), ".",
      variant.first().text.empty() ? ""
                                   : " KL is from the original's next-token distribution, in nats.",
      variant.first().prompts.empty()
          ? ""
          : " Cross perplexity is the original's perplexity on a model's answers.",
      "\n", Caveats(analysis, variant));
  return sections;
}

}  // namespace winnow
