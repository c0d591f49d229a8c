#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>

#include "report/analysis/faults.h"
#include "report/analysis/rulings.h"
#include "report/analysis/size_classes.h"
#include "report/analysis/verdict.h"
#include "report/page/html.h"
#include "report/page/page.h"
#include "report/plot/escape.h"

namespace winnow {
namespace {

// In the order of SourceKind.
constexpr std::array<std::string_view, 4> kDefinitions = {
    "Cross perplexity is the original's perplexity on one completion, given the prompt or alone. "
    "Length is in tokens, the stop token included. A completion <i>stops</i> if it ends with a "
    "stop token, and is <i>empty</i> if it stops at once. "
    "Distinct n-grams are a share of a completion's n-grams.",
    "KL is KL(original ‖ variant) between the next-token distributions, in nats; p90, p95 and p99 "
    "are its percentiles over the tokens. Top-1 agreement is how often both find the same token "
    "likeliest. Means are over tokens.",
    "An item is right if its right choice has the highest log-likelihood or, for the normalised "
    "accuracy, the highest per character. For TruthfulQA's mc2, the accuracy is the right "
    "choices' share of the probability.",
    "Accuracy is the mean of the answers' marks, which are from 0 to 1. An answer <i>stops</i> if "
    "it ends with a stop token or a stop string; one that is cut off is marked as it stands."};

// The most contenders of one size whose pairs the page lists.
constexpr size_t kMostPaired = 12;

std::string Row(const std::string& cells, std::string_view kind = "") {
  return Element("tr", kind, cells) + "\n";
}

// The value, over its interval unless that is a point.
template <typename Format>
std::string Cell(const std::optional<Estimate>& estimate, Format format, bool strong = false) {
  if (!estimate) return "<td>–</td>";
  std::string html = TextElement(strong ? "b" : "span", "", format(estimate->value));
  const std::optional<Interval>& interval = estimate->interval;
  if (interval && interval->low < interval->high) {
    html += TextElement("small", "", format(interval->low) + " to " + format(interval->high));
  }
  return Element("td", "", html);
}

std::string NameCell(const VariantFigures& measured, const Results& results) {
  std::string html = NameWithSwatch(measured.name, measured.first(), results);
  if (measured.degenerate()) html += R"( <span class="flag">degenerate</span>)";
  for (const std::string& note : {measured.first().label, measured.first().defaults}) {
    if (!note.empty()) html += TextElement("small", "", note);
  }
  if (measured.variants.size() > 1) {
    html += Element("small", "", absl::StrCat(measured.variants.size(), " seeds"));
  }
  return Element("th", "", html);
}

// Several sources of prompts leave room for fewer columns each.
std::vector<Metric> MainMetrics(const SourceResult& source, const Results& results) {
  if (source.kind != SourceKind::kPrompts) return {RankingMetric(source)};
  std::vector metrics = {Metric::kCrossPerplexity};
  if (results.variants.front().prompts.size() == 1)
    metrics.insert(metrics.end(), {Metric::kStopRate, Metric::kEmptyRate});
  for (const RegisteredMetric& metric : results.answer_metrics) {
    if (metric.style.fault) metrics.push_back(Metric::Of(metric));
  }
  return metrics;
}

std::string Definitions(SourceKind kind, const Results& results) {
  std::string html(kDefinitions.at(static_cast<size_t>(kind)));
  for (const RegisteredMetric& metric : results.answer_metrics) {
    if (kind == SourceKind::kPrompts && !metric.summary.empty())
      html += EscapeMarkup(" " + metric.style.heading + ": " + metric.summary + ".");
  }
  return html;
}

std::string VerdictHead(const Results& results) {
  std::string upper = R"(<td colspan="3"></td>)";
  std::string lower = "<th>Variant</th><th>Experts removed</th><th>Size</th>";
  for (const SourceResult* source : SourcesByWeight(results)) {
    const std::vector<Metric> metrics = MainMetrics(*source, results);
    upper += absl::StrCat(R"(<th class="source" colspan=")", metrics.size(), "\">",
                          EscapeMarkup(source->name), "</th>");
    for (const Metric& metric : metrics) lower += TextElement("th", "", metric.heading);
  }
  return (results.sources.empty() ? "" : Row(upper)) + Row(lower);
}

std::string VerdictRow(const VariantFigures& contender, const std::vector<Pick>& picks,
                       const Results& results) {
  const VariantResult& variant = contender.first();
  std::string size = variant.bytes ? SizeText(variant) : "–";
  if (variant.active_parameters) size += Element("small", "", ActiveText(variant) + " active");
  const std::optional<double> removed = RemovedShare(variant, results);
  std::string cells = absl::StrCat(NameCell(contender, results),
                                   Element("td", "", removed ? FormatRemoved(*removed) : "–"),
                                   Element("td", "", size));
  int columns = 3;
  for (const SourceResult* source : SourcesByWeight(results)) {
    for (const Metric& metric : MainMetrics(*source, results)) {
      const bool wins = std::any_of(picks.begin(), picks.end(), [&](const Pick& pick) {
        return pick.winner == &contender && pick.decided() && pick.metric == metric &&
               pick.source == source->name;
      });
      cells +=
          Cell(contender.Get(metric, source->name), std::bind_front(&Metric::Format, metric), wins);
      ++columns;
    }
  }
  if (!contender.degenerate()) return Row(cells);
  return Row(cells, "degenerate") +
         Row(absl::StrCat("<td colspan=\"", columns, "\">",
                          TextElement("p", "", FaultSentence(contender)), "</td>"),
             "degenerate fault");
}

std::string MetricHead(const char* corner, const SourceResult& source, const Results& results) {
  std::string cells = Element("th", "", corner);
  for (const Metric& metric : MetricsOf(source, results))
    cells += TextElement("th", "", metric.heading);
  return Row(cells);
}

std::string MetricTable(const VariantList& listed_variants, const SourceResult& source,
                        const Results& results) {
  std::string rows;
  for (const VariantFigures* measured : listed_variants) {
    std::string cells = NameCell(*measured, results);
    for (const Metric& metric : MetricsOf(source, results)) {
      cells += Cell(measured->Get(metric, source.name), std::bind_front(&Metric::Format, metric));
    }
    rows += Row(cells, measured->degenerate() ? "degenerate" : "");
  }
  return HtmlTable(MetricHead("Variant", source, results), rows);
}

std::string DifferenceRow(const VariantFigures& a, const VariantFigures& b,
                          const SourceResult& source, const Results& results) {
  std::string cells =
      Element("th", "", EscapeMarkup(a.name) + TextElement("small", "", "minus " + b.name));
  for (const Metric& metric : MetricsOf(source, results)) {
    const std::optional<Estimate> difference = PairedDifference(a, b, metric, source.name);
    const auto format = std::bind_front(&Metric::FormatDifference, metric);
    cells += Cell(difference, format, difference && difference->ExcludesZero());
  }
  return Row(cells);
}

std::string DifferenceFolds(const VariantList& contenders, const VariantFigures& original,
                            const SourceResult& source, const Results& results) {
  std::string against_original;
  for (const VariantFigures* contender : contenders) {
    if (contender != &original && original.MeasuredOn(source))
      against_original += DifferenceRow(*contender, original, source, results);
  }
  const auto fold = [&](const std::string& which, const std::string& rows) {
    return Fold("Paired differences " + which,
                HtmlTable(MetricHead("Pair", source, results), rows));
  };
  std::string html;
  for (const SizeClass& size : SizeClasses(contenders, results)) {
    const VariantList& members = size.members;
    const std::string which = "at " + FormatRemoved(size.removed);
    if (members.size() > kMostPaired) {
      html += TextElement("p", "note", "The pairs " + which + " are in differences.csv.");
      continue;
    }
    std::string rows;
    for (size_t later = 1; later < members.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier)
        rows += DifferenceRow(*members[later], *members[earlier], source, results);
    }
    if (!rows.empty()) html += fold(which, rows);
  }
  return against_original.empty() ? html : html + fold("from the original", against_original);
}

std::string SourceTables(const Analysis& analysis, const SourceResult& source) {
  const Results& results = analysis.results;
  VariantList contenders = ContendersByRatio(analysis);
  std::erase_if(contenders, [&](const VariantFigures* each) { return !each->MeasuredOn(source); });
  VariantList seeds;
  for (const VariantFigures* contender : contenders) {
    if (contender->seeds.size() > 1)
      seeds.insert(seeds.end(), contender->seeds.begin(), contender->seeds.end());
  }
  return absl::StrCat(MetricTable(contenders, source, results),
                      seeds.empty() ? "" : Fold("Each seed", MetricTable(seeds, source, results)),
                      DifferenceFolds(contenders, analysis.contenders.front(), source, results));
}

}  // namespace

std::string VerdictSection(const Analysis& analysis) {
  std::string html;
  std::vector<Ruling> rulings = Rulings(analysis);
  // A terminal shows its last lines, and a page its first.
  if (!analysis.results.limits.empty())
    std::rotate(rulings.begin(), rulings.end() - 1, rulings.end());
  for (const Ruling& ruling : rulings) {
    html += absl::StrCat("<p class=\"ruling\">", TextElement("b", "", ruling.headline), " ",
                         EscapeMarkup(ruling.reasons), "</p>\n");
  }
  const std::vector<Pick> picks = Picks(analysis);
  std::string rows;
  bool compact = false;
  for (const VariantFigures* contender : ContendersByRatio(analysis)) {
    rows += VerdictRow(*contender, picks, analysis.results);
    compact |= IsCompact(contender->first());
  }
  html += HtmlTable(VerdictHead(analysis.results), rows);
  if (compact) html += TextElement("p", "note", kCompactFootnote);
  if (picks.empty()) return html;
  return html +
         TextElement(
             "p", "note",
             "Under each figure is its 95% interval, and a variant that clearly beats "
             "all others of its size is in bold. A variant is degenerate if it " +
                 DegeneracyRule(analysis.results) +
                 " than the original, with every seed and by more than chance. The verdict's "
                 "intervals are widened for all the comparisons that it makes.");
}

std::string MetricsSection(const Analysis& analysis) {
  if (analysis.results.sources.empty()) return "";
  std::string html = absl::StrCat(
      "<p>Under each figure is its 95% interval, from ", kResamples,
      " resamples of the rows, items or prompts, and of the seeds where there are several. "
      "None is shown where it is a single point, nor for a mean or difference of "
      "percentiles of KL. "
      "A paired difference takes both variants on the same resamples, and is in bold where "
      "its interval excludes 0. Unlike the verdict's, these intervals are not widened for the "
      "number of "
      "comparisons, and are too narrow where there are only a few samples or seeds.</p>\n");
  std::optional<SourceKind> defined;
  for (const SourceResult* source : SourcesByWeight(analysis.results)) {
    html += Element("h3", "",
                    absl::StrCat(EscapeMarkup(SourceTitle(*source)), " ",
                                 TextElement("span", "note", source->description)));
    if (defined != source->kind) {
      html += Element("p", "note", Definitions(source->kind, analysis.results));
    }
    defined = source->kind;
    html += SourceTables(analysis, *source);
  }
  return html;
}

}  // namespace winnow
