#include "report/analysis/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "io/context.h"
#include "io/random.h"
#include "report/analysis/distribution.h"

namespace winnow {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

// A sum over each sample's values, which a resample then weighs by its counts.
class SampleSums {
 public:
  void Add(int sample, double amount) {
    if (sample >= std::ssize(sums_)) sums_.resize(sample + 1);
    sums_[sample] += amount;
  }
  double Over(std::span<const int> counts) const {
    return std::transform_reduce(sums_.begin(), sums_.end(), counts.begin(), 0.0);
  }

 private:
  std::vector<double> sums_;
};

// A resample's quantile lies near the samples' own, so the search for it starts there.
class ResampledQuantile {
 public:
  ResampledQuantile(std::vector<SampleValue> values, double q)
      : sorted_(std::move(values)),
        q_(q),
        start_(static_cast<size_t>(q * static_cast<double>(sorted_.size() - 1))) {
    std::sort(sorted_.begin(), sorted_.end(),
              [](const SampleValue& a, const SampleValue& b) { return a.value < b.value; });
    for (size_t i = 0; i < sorted_.size(); ++i) {
      all_.Add(sorted_[i].sample, 1);
      if (i < start_) before_start_.Add(sorted_[i].sample, 1);
    }
  }

  double operator()(std::span<const int> counts) const {
    const double drawn = all_.Over(counts);
    if (drawn == 0) return kUndefined;
    size_t at = start_;
    auto before = static_cast<int64_t>(before_start_.Over(counts));
    const auto value_of_rank = [&](double whole) {
      const auto rank = static_cast<int64_t>(whole);
      while (before > rank) before -= counts[sorted_[--at].sample];
      while (before + counts[sorted_[at].sample] <= rank) before += counts[sorted_[at++].sample];
      return sorted_[at].value;
    };
    const double rank = q_ * (drawn - 1);
    const double below = value_of_rank(std::floor(rank));
    return std::lerp(below, value_of_rank(std::ceil(rank)), rank - std::floor(rank));
  }

 private:
  std::vector<SampleValue> sorted_;
  double q_;
  size_t start_;
  SampleSums all_;
  SampleSums before_start_;
};

}  // namespace

Estimator MeanEstimator(const std::vector<SampleValue>& values) {
  SampleSums sums;
  SampleSums weights;
  for (const SampleValue& value : values) {
    sums.Add(value.sample, value.weight * value.value);
    weights.Add(value.sample, value.weight);
  }
  return [sums = std::move(sums), weights = std::move(weights)](std::span<const int> counts) {
    return sums.Over(counts) / weights.Over(counts);
  };
}

Estimator QuantileEstimator(std::vector<SampleValue> values, double q) {
  const auto undefined = [](const SampleValue& value) { return std::isnan(value.value); };
  if (values.empty() || std::any_of(values.begin(), values.end(), undefined)) {
    return [](std::span<const int>) { return kUndefined; };
  }
  return ResampledQuantile(std::move(values), q);
}

std::optional<Estimate> Replicates::Summary() const {
  if (!std::isfinite(value)) return std::nullopt;
  std::vector<double> defined = resampled;
  std::erase_if(defined, [](double replicate) { return !std::isfinite(replicate); });
  if (defined.empty()) return Estimate{value};
  // Only the tails need to be in order.
  const auto tail = std::ssize(defined) / 40 + 2;
  if (2 * tail < std::ssize(defined)) {
    std::partial_sort(defined.begin(), defined.begin() + tail, defined.end());
    std::partial_sort(defined.rbegin(), defined.rbegin() + tail, defined.rend() - tail,
                      std::greater());
  } else {
    std::sort(defined.begin(), defined.end());
  }
  return Estimate{value, Interval{Quantile(defined, 0.025), Quantile(defined, 0.975)}};
}

int ResampledIndex(uint64_t seed, int resample, int position, int size) {
  return static_cast<int>(UniformDraw(seed, resample, position) * size);
}

int ResampledSeed(uint64_t seed, int resample, int position, int seeds) {
  return ResampledIndex(SeedFor(seed, "seeds"), resample, position, seeds);
}

std::vector<Replicates> Bootstrap(int samples, std::span<const Estimator> estimators, uint64_t seed,
                                  int seeds) {
  std::vector<int> counts(static_cast<size_t>(samples) * seeds, 1);
  std::vector<int> drawn(samples);
  std::vector<Replicates> replicates;
  for (const Estimator& estimator : estimators) replicates.push_back({estimator(counts)});
  if (samples < 2) return replicates;

  const uint64_t draws = SeedFor(seed, "bootstrap");
  for (int resample = 0; resample < kResamples; ++resample) {
    ThrowIfStopped();
    std::fill(counts.begin(), counts.end(), 0);
    std::fill(drawn.begin(), drawn.end(), 0);
    for (int i = 0; i < samples; ++i) ++drawn[ResampledIndex(draws, resample, i, samples)];
    for (int position = 0; position < seeds; ++position) {
      const auto own =
          counts.begin() + int64_t{samples} * ResampledSeed(seed, resample, position, seeds);
      std::transform(drawn.begin(), drawn.end(), own, own, std::plus());
    }
    for (size_t i = 0; i < estimators.size(); ++i) {
      replicates[i].resampled.push_back(estimators[i](counts));
    }
  }
  return replicates;
}

}  // namespace winnow
