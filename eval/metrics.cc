#include "eval/metrics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace winnow {
namespace {

std::optional<double> MeanOfLowestFifth(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  values.resize(std::min(values.size(), std::max<size_t>(1, values.size() / 5)));
  return Mean(values);
}

}  // namespace

std::optional<double> Mean(std::span<const double> values) {
  if (values.empty()) return std::nullopt;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::optional<double> MinK(std::vector<double> log_probs) {
  const std::optional<double> mean = MeanOfLowestFifth(std::move(log_probs));
  return mean ? std::optional(-*mean) : std::nullopt;
}

std::optional<double> MinKPlusPlus(std::span<const double> log_probs,
                                   std::span<const double> entropies,
                                   std::span<const double> variances) {
  // A position that is certain of its token has no variance at all in float32.
  constexpr double kLeastVariance = 1e-30;
  std::vector<double> standardised(log_probs.size());
  for (size_t i = 0; i < log_probs.size(); ++i) {
    standardised[i] =
        (log_probs[i] + entropies[i]) / std::sqrt(std::max(variances[i], kLeastVariance));
  }
  return MeanOfLowestFifth(std::move(standardised));
}

bool Loops(std::span<const Token> completion) {
  constexpr size_t kShortest = 32;
  constexpr size_t kRepeats = 3;
  for (size_t period = 1; std::max(kShortest, kRepeats * period) <= completion.size(); ++period) {
    const auto tail = completion.last(std::max(kShortest, kRepeats * period));
    if (std::equal(tail.begin() + static_cast<ptrdiff_t>(period), tail.end(), tail.begin())) {
      return true;
    }
  }
  return false;
}

}  // namespace winnow
