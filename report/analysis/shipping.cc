#include "report/analysis/shipping.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include <absl/strings/str_join.h>

#include "io/concat.h"
#include "report/analysis/gap.h"

namespace winnow {
namespace {

// One limit on one source.
struct Demand {
  Limit limit;
  const SourceResult* source;
};

std::vector<Demand> DemandsOf(const Results& results) {
  std::vector<Demand> demands;
  for (const Limit& limit : results.limits) {
    for (const SourceResult& source : results.sources) {
      if (limit.AppliesTo(source)) demands.push_back({limit, &source});
    }
  }
  return demands;
}

Trial TryDemand(const VariantFigures& variant, const Demand& demand, const Analysis& analysis,
                double risk) {
  const VariantFigures& original = analysis.variants.front();
  const Metric metric = RankingMetric(*demand.source);
  const std::string& source = demand.source->name;
  const std::string what = Concat(MetricName(metric), " on ", source);
  const bool on_kl = demand.limit.kind == LimitKind::kKl;
  // The original's KL is 0.
  const std::optional<Gap> gap = GapBetween(variant, original, metric, *demand.source,
                                            analysis.results, on_kl ? 0 : demand.limit.value);
  if (!gap) {
    return {&variant, Standing::kUnproven,
            Concat(variant.Get(metric, source) ? "the original" : "it", " has no ", what)};
  }
  const double own = variant.Get(metric, source)->value;
  const double room = on_kl ? demand.limit.value - own : gap->value;
  std::string reason = Concat("its ", what, " is ", metric.Format(own), ", against a limit of ",
                              metric.Format(on_kl ? demand.limit.value : own - room));
  if (!on_kl) {
    const double whole = original.Get(metric, source)->value;
    if (whole <= 0) {
      return {&variant, Standing::kUnproven,
              Concat("it cannot keep a share of the original's ", what, ", which is ",
                     metric.Format(whole), " (a limit can name its sources)")};
    }
    reason += Concat(" (", FormatRatio(demand.limit.value), " of the original's ",
                     metric.Format(whole), ")");
  }
  if (room < 0) return {&variant, Standing::kFails, reason};
  if (gap->samples < kFewestSamples)
    return {&variant, Standing::kUnproven, Concat(reason, ", on only ", gap->samples, " samples")};
  double margin = gap->Margin(risk, Seeds::kAsTheyAre);
  // Samples that miss the rare rows of high KL have too low a spread as well as too low a mean. So
  // the spread is taken to grow with the mean, as far as the limit.
  if (on_kl && own > 0) margin *= demand.limit.value / own;
  if (room >= margin) return {&variant, Standing::kMeets, reason};
  return {
      &variant, Standing::kUnproven,
      Concat(reason, ", but chance could account for ", metric.FormatDifference(margin).substr(1))};
}

// A contender that fails is known by its first failure, and one that passes by its first seed.
Trial Try(const VariantFigures& contender, const std::vector<Demand>& demands,
          const Analysis& analysis, double risk) {
  if (contender.degenerate()) return {&contender, Standing::kFails, "it is degenerate"};
  Trial worst{&contender, Standing::kMeets};
  std::vector<std::string> met;
  for (const VariantFigures* seed : contender.seeds) {
    const std::string which =
        contender.seeds.size() > 1 ? Concat("with seed ", seed->first().seed.value_or(0), " ") : "";
    if (seed->degenerate()) return {&contender, Standing::kFails, which + "it is degenerate"};
    for (const Demand& demand : demands) {
      const Trial trial = TryDemand(*seed, demand, analysis, risk);
      if (trial.standing > worst.standing)
        worst = {&contender, trial.standing, which + trial.reason};
      if (met.size() < demands.size()) met.push_back((met.empty() ? which : "") + trial.reason);
    }
  }
  if (worst.standing == Standing::kMeets) worst.reason = absl::StrJoin(met, "; ");
  return worst;
}

}  // namespace

Shipping DecideShipping(const Analysis& analysis) {
  const std::vector<Demand> demands = DemandsOf(analysis.results);
  VariantList sized;
  for (const VariantFigures& contender : analysis.contenders) {
    const VariantResult& variant = contender.first();
    if (variant.kind != VariantKind::kOriginal && variant.bytes) sized.push_back(&contender);
  }
  const SourceResult& first = *demands.at(0).source;
  const Metric metric = RankingMetric(first);
  std::ranges::stable_sort(sized, {}, [&](const VariantFigures* contender) {
    const VariantResult& variant = contender->first();
    const std::optional<Estimate> own = contender->Get(metric, first.name);
    const double loss = !own ? std::numeric_limits<double>::infinity()
                             : (metric == Metric::kKl ? own->value : -own->value);
    return std::tuple(variant.stock_bytes.value_or(*variant.bytes), *variant.bytes, loss);
  });
  Shipping shipping;
  for (const VariantFigures* contender : sized) {
    const Trial& trial = shipping.trials.emplace_back(
        Try(*contender, demands, analysis, kRisk / static_cast<double>(sized.size())));
    if (shipping.choice == nullptr && trial.standing == Standing::kMeets)
      shipping.choice = contender;
  }
  return shipping;
}

}  // namespace winnow
