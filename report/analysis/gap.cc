#include "report/analysis/gap.h"

#include <cmath>
#include <limits>

#include "report/analysis/distribution.h"

namespace winnow {

double Gap::Margin(double risk, Seeds seeds) const {
  if (samples < 2) return std::numeric_limits<double>::infinity();
  double square = std::pow(StudentBound(risk, samples - 1), 2) * (sample_variance + step * step);
  if (const int count = static_cast<int>(by_seed.size()); seeds == Seeds::kAny && count > 1)
    square += std::pow(StudentBound(risk, count - 1), 2) * Variance(by_seed) / count;
  return std::sqrt(square) + step;
}

std::optional<Gap> GapBetween(const VariantFigures& a, const VariantFigures& b,
                              const Metric& metric, const SourceResult& source,
                              const Results& results, double b_weight) {
  if (!a.Get(metric, source.name) || !b.Get(metric, source.name)) return std::nullopt;
  const size_t seeds = std::max(a.seeds.size(), b.seeds.size());
  const auto of = [&](const VariantFigures& measured, size_t seed) -> const Replicates& {
    return measured.seeds[seed % measured.seeds.size()]->figures.at({metric.key, source.name});
  };
  Gap gap{.samples = SampleCount(results, source)};
  std::vector<double> resampled(of(a, 0).resampled.size());
  const double share = 1 / static_cast<double>(seeds);
  for (size_t seed = 0; seed < seeds; ++seed) {
    const Replicates& first = of(a, seed);
    const Replicates& second = of(b, seed);
    gap.value += share * gap.by_seed.emplace_back(first.value - b_weight * second.value);
    for (size_t i = 0; i < resampled.size(); ++i)
      resampled[i] += share * (first.resampled[i] - b_weight * second.resampled[i]);
  }
  std::erase_if(resampled, [](double replicate) { return !std::isfinite(replicate); });
  // The bootstrap's variance of a mean is too small by this factor.
  if (resampled.size() > 1)
    gap.sample_variance = Variance(resampled) * gap.samples / (gap.samples - 1);
  if (metric.notation == Notation::kRate || metric.notation == Notation::kPercent)
    gap.step = 1.0 / gap.samples;
  return gap;
}

}  // namespace winnow
