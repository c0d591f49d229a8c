// The percentile bootstrap over samples: prompts, rows of text or items.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "report/results/estimate.h"

namespace winnow {

inline constexpr int kResamples = 2000;

// Computes a value on a resample in which sample i occurs counts[i] times, or NaN if it has none.
using Estimator = std::function<double(std::span<const int> counts)>;

// A value that belongs to a sample. A sample may have many, or none.
struct SampleValue {
  int sample = 0;
  double value = 0;
  double weight = 1;
};

// Returns an estimator of the weighted mean of the drawn samples' values.
Estimator MeanEstimator(const std::vector<SampleValue>& values);
// Returns an estimator of the quantile `q` of the drawn samples' values, as numpy.quantile gives
// it. Weights are not used.
Estimator QuantileEstimator(std::vector<SampleValue> values, double q);

// An estimator's value on the samples as they are, and on each resample.
struct Replicates {
  double value = 0;
  std::vector<double> resampled;  // kResamples of them; none for a single sample

  // Returns `value` with an interval that spans the middle 95% of the finite replicates, or nothing
  // if `value` is not finite.
  std::optional<Estimate> Summary() const;
};

// Returns the index in [0, size) that a resample draws at `position`.
int ResampledIndex(uint64_t seed, int resample, int position, int size);
// Returns the index in [0, seeds) of the seed that a resample draws at `position`. Every contender
// with as many seeds draws the same ones, since a seed fixes the calibration sample.
int ResampledSeed(uint64_t seed, int resample, int position, int seeds);

// Returns the replicates of each estimator over `samples` samples. The resamples depend only on
// `samples` and `seed`, so the replicates of two calls that agree in those are paired.
//
// With several `seeds`, the estimators see the samples of all of them, one seed's after another's,
// and the seeds are resampled too, as ResampledSeed() draws them.
std::vector<Replicates> Bootstrap(int samples, std::span<const Estimator> estimators, uint64_t seed,
                                  int seeds = 1);

}  // namespace winnow
