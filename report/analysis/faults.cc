#include "report/analysis/faults.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace winnow {
namespace {

constexpr double kRounding = 1e-9;  // 0.3 - 0.2 is below 0.1

struct FaultRule {
  Metric rate;
  double margin;  // the change in the rate that is a fault
  std::string verb;
};

std::vector<FaultRule> FaultRules(const Results& results) {
  std::vector<FaultRule> rules;
  for (const RegisteredMetric& metric : results.answer_metrics) {
    if (const std::optional<MetricFault>& fault = metric.style.fault)
      rules.push_back({Metric::Of(metric), fault->margin, fault->verb});
  }
  rules.push_back({Metric::kEmptyRate, 0.10, "is empty"});
  rules.push_back({Metric::kStopRate, -0.25, "stops"});
  return rules;
}

bool IsClearFault(const Gap& gap, const FaultRule& rule, double risk, Seeds seeds) {
  const auto is_worse = [&](double change) { return change / rule.margin > 0; };
  return gap.value / rule.margin >= 1 - kRounding && std::ranges::all_of(gap.by_seed, is_worse) &&
         std::abs(gap.value) > gap.Margin(risk, seeds);
}

}  // namespace

std::vector<std::string> FaultsAgainst(const VariantFigures& measured, const VariantFigures& base,
                                       const Results& results, double risk, Seeds seeds) {
  const size_t sources = results.variants.front().prompts.size();
  const std::vector<FaultRule> rules = FaultRules(results);
  std::vector<std::string> faults;
  for (const SourceResult& source : results.sources) {
    if (source.kind != SourceKind::kPrompts) continue;
    for (const FaultRule& rule : rules) {
      const std::optional<Gap> gap = GapBetween(measured, base, rule.rate, source, results);
      const double own_risk = risk / static_cast<double>(sources * rules.size());
      if (!gap || !IsClearFault(*gap, rule, own_risk, seeds)) continue;
      const auto rate = [&](const VariantFigures& of) {
        return rule.rate.Format(of.Get(rule.rate, source.name)->value);
      };
      faults.push_back(absl::StrCat(
          rule.verb, " on ", rate(measured), " of the ", sources > 1 ? source.name + " " : "",
          "prompts (", base.first().kind == VariantKind::kOriginal ? "the original" : base.name,
          ": ", rate(base), ")"));
    }
  }
  return faults;
}

std::string DegeneracyRule(const Results& results) {
  std::vector<std::string> faults;
  for (const FaultRule& rule : FaultRules(results)) {
    faults.push_back(absl::StrCat(rule.verb, " at least ", 100 * std::abs(rule.margin), " points ",
                                  rule.margin > 0 ? "more" : "less", " often"));
  }
  return absl::StrJoin(faults, ", or ");
}

}  // namespace winnow
