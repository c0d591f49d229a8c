// The test behind every claim of the verdict: a paired difference, and how far chance may move it.
#pragma once

#include <optional>

#include "report/analysis/analysis.h"

namespace winnow {

// The chance that a run may make a false claim of one kind: a winner, a flag, or a variant to ship.
inline constexpr double kRisk = 0.05;
// With fewer, a difference in KL or accuracy proves nothing, since its spread is too uncertain.
inline constexpr int kFewestSamples = 10;

// Whether a claim is about the seeds that were run, or about any others too.
enum class Seeds { kAsTheyAre, kAny };

// The difference of two contenders in a metric that is a mean.
struct Gap {
  double value = 0;
  std::vector<double> by_seed;
  int samples = 0;
  double sample_variance = 0;  // of `value`, over the choice of samples
  double step = 0;             // by how much one sample changes a rate; 0 for other metrics

  // Returns the distance from `value` that chance exceeds, on one side, with a probability of at
  // most `risk`. It is infinite for a single sample.
  //
  // The samples and the seeds each have their own bound from Student's t, and those add in squares
  // (Banerjee, 1961). A rate gets one more step of variance and one more of distance, without which
  // a few answers that all agree would count as proof.
  double Margin(double risk, Seeds seeds) const;
};

// Returns the metric of `a` minus `b_weight` times that of `b`, or nothing if either lacks it.
std::optional<Gap> GapBetween(const VariantFigures& a, const VariantFigures& b,
                              const Metric& metric, const SourceResult& source,
                              const Results& results, double b_weight = 1);

}  // namespace winnow
