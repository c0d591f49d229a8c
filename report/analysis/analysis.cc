#include "report/analysis/analysis.h"

#include <algorithm>
#include <array>

#include "io/units.h"
#include "report/analysis/estimators.h"
#include "report/analysis/faults.h"
#include "report/results/results_check.h"

namespace winnow {
namespace {

// In the order of kTailPercentiles.
constexpr std::array kTails = {Metric::kKlP90, Metric::kKlP95, Metric::kKlP99};
static_assert(kTails.size() == kTailPercentiles.size());

// All variants go through one pass, which draws each resample once.
void Measure(const Results& results, const SourceResult& source,
             std::vector<VariantFigures>& variants) {
  std::vector<Estimator> estimators;
  std::vector<Replicates*> places;
  for (VariantFigures& measured : variants) {
    const VariantResult& variant = measured.first();
    for (auto& [metric, estimator] : EstimatorsOf(variant, source, results)) {
      estimators.push_back(std::move(estimator));
      places.push_back(&measured.figures[{metric.key, source.name}]);
    }
    if (source.kind != SourceKind::kText || !variant.text.contains(source.name)) continue;
    for (size_t i = 0; i < kTails.size(); ++i) {
      measured.figures[{kTails[i].key, source.name}] = {
          variant.text.at(source.name).kl_tail[i].value};
    }
  }
  std::vector<Replicates> replicates =
      Bootstrap(SampleCount(results, source), estimators, results.seed);
  for (size_t i = 0; i < places.size(); ++i) *places[i] = std::move(replicates[i]);
}

Replicates MeanOverSeeds(const std::vector<const Replicates*>& seeds, uint64_t run_seed) {
  const int count = static_cast<int>(seeds.size());
  Replicates mean{.resampled = std::vector<double>(seeds.front()->resampled.size())};
  for (int i = 0; i < count; ++i) {
    mean.value += seeds[i]->value;
    for (int b = 0; b < std::ssize(mean.resampled); ++b) {
      mean.resampled[b] += seeds[ResampledSeed(run_seed, b, i, count)]->resampled[b];
    }
  }
  mean.value /= count;
  for (double& replicate : mean.resampled) replicate /= count;
  return mean;
}

// One seed whose answers are mostly empty has a median in the millions, which would swamp a mean.
void PoolMedians(const SourceResult& source, const Results& results, VariantFigures& contender) {
  VariantResult pooled;
  for (const VariantResult* seed : contender.variants) {
    std::ranges::copy(seed->prompts.at(source.name).completions,
                      std::back_inserter(pooled.prompts[source.name].completions));
  }
  std::vector<Estimator> medians;
  std::vector<Replicates*> places;
  for (auto& [metric, estimator] : EstimatorsOf(pooled, source, results)) {
    if (!IsMedian(metric, results)) continue;
    medians.push_back(std::move(estimator));
    places.push_back(&contender.figures.at({metric.key, source.name}));
  }
  std::vector<Replicates> replicates =
      Bootstrap(SampleCount(results, source), medians, results.seed,
                static_cast<int>(contender.variants.size()));
  for (size_t i = 0; i < places.size(); ++i) *places[i] = std::move(replicates[i]);
}

// `all` starts with the original.
void FlagFaults(std::vector<VariantFigures>& all, const Results& results) {
  const double risk = kRisk / static_cast<double>(all.size() - 1);
  for (size_t i = 1; i < all.size(); ++i)
    all[i].faults = FaultsAgainst(all[i], all.front(), results, risk, Seeds::kAsTheyAre);
}

VariantFigures Contender(const std::string& name, const Analysis& analysis) {
  VariantList seeds;
  for (const VariantFigures& variant : analysis.variants) {
    if (variant.first().contender == name) seeds.push_back(&variant);
  }
  std::sort(seeds.begin(), seeds.end(), [](const VariantFigures* a, const VariantFigures* b) {
    return a->first().seed < b->first().seed;
  });
  VariantFigures contender{.name = name, .seeds = seeds};
  for (const VariantFigures* seed : seeds) contender.variants.push_back(&seed->first());
  for (const auto& [key, unused] : seeds.front()->figures) {
    std::vector<const Replicates*> figures;
    figures.reserve(seeds.size());
    for (const VariantFigures* seed : seeds) figures.push_back(&seed->figures.at(key));
    contender.figures[key] = MeanOverSeeds(figures, analysis.results.seed);
  }
  for (const SourceResult& source : analysis.results.sources) {
    if (source.kind == SourceKind::kPrompts && seeds.size() > 1)
      PoolMedians(source, analysis.results, contender);
  }
  return contender;
}

}  // namespace

std::optional<Estimate> VariantFigures::Get(const Metric& metric, const std::string& source) const {
  const auto found = figures.find({metric.key, source});
  if (found == figures.end()) return std::nullopt;
  const std::optional<Estimate> estimate = found->second.Summary();
  const auto tail = std::find(kTails.begin(), kTails.end(), metric);
  if (!estimate || tail == kTails.end() || variants.size() > 1) return estimate;
  return first().text.at(source).kl_tail[tail - kTails.begin()];
}

bool VariantFigures::MeasuredOn(const SourceResult& source) const {
  return figures.contains({MetricsOf(source, {}).front().key, source.name});
}

bool HasSeveralSeeds(const VariantList& listed_variants) {
  return std::any_of(listed_variants.begin(), listed_variants.end(),
                     [](const VariantFigures* measured) { return measured->variants.size() > 1; });
}

std::optional<Estimate> PairedDifference(const VariantFigures& a, const VariantFigures& b,
                                         const Metric& metric, const std::string& source) {
  const auto minuend = a.figures.find({metric.key, source});
  const auto subtrahend = b.figures.find({metric.key, source});
  if (minuend == a.figures.end() || subtrahend == b.figures.end()) return std::nullopt;
  Replicates difference = minuend->second;
  difference.value -= subtrahend->second.value;
  for (size_t i = 0; i < difference.resampled.size(); ++i) {
    difference.resampled[i] -= subtrahend->second.resampled[i];
  }
  return difference.Summary();
}

Analysis::Analysis(const Results& results) : results(results) {
  CheckResults(results);
  for (const VariantResult& variant : results.variants) {
    variants.push_back({.name = variant.name, .variants = {&variant}});
  }
  for (const SourceResult& source : results.sources) Measure(results, source, variants);
  for (VariantFigures& variant : variants) variant.seeds = {&variant};
  FlagFaults(variants, results);
  for (const VariantResult& variant : results.variants) {
    const auto is_its = [&](const VariantFigures& known) {
      return known.name == variant.contender;
    };
    if (std::none_of(contenders.begin(), contenders.end(), is_its)) {
      contenders.push_back(Contender(variant.contender, *this));
    }
  }
  FlagFaults(contenders, results);
}

VariantList ContendersByRatio(const Analysis& analysis) {
  VariantList listed;
  listed.reserve(analysis.contenders.size());
  for (const VariantFigures& contender : analysis.contenders) listed.push_back(&contender);
  std::stable_sort(listed.begin() + 1, listed.end(),
                   [](const VariantFigures* a, const VariantFigures* b) {
                     return a->first().ratio.value_or(1) < b->first().ratio.value_or(1);
                   });
  return listed;
}

int SampleCount(const Results& results, const SourceResult& source) {
  const VariantResult& original = results.variants.front();
  if (source.kind == SourceKind::kPrompts) return static_cast<int>(source.prompts.size());
  if (source.kind == SourceKind::kTasks) return static_cast<int>(source.ids.size());
  return static_cast<int>(source.kind == SourceKind::kText
                              ? original.text.at(source.name).rows.size()
                              : original.choices.at(source.name).size());
}

bool IsCompact(const VariantResult& variant) {
  return variant.bytes && variant.stock_bytes && *variant.stock_bytes > *variant.bytes;
}

std::string SizeText(const VariantResult& variant) {
  if (!variant.bytes) return "";
  return FormatBytes(*variant.bytes).append(IsCompact(variant) ? kCompactMark : "");
}

std::string ActiveText(const VariantResult& variant) {
  return variant.active_parameters ? FormatCount(*variant.active_parameters) : "";
}

bool HasActiveParameters(const Results& results) {
  return results.variants.front().active_parameters.has_value();
}

std::vector<const SourceResult*> SourcesByWeight(const Results& results) {
  std::vector<const SourceResult*> sources;
  for (const SourceKind kind :
       {SourceKind::kText, SourceKind::kTasks, SourceKind::kChoices, SourceKind::kPrompts}) {
    for (const SourceResult& source : results.sources) {
      if (source.kind == kind) sources.push_back(&source);
    }
  }
  return sources;
}

}  // namespace winnow
