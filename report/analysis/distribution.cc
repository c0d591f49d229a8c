#include "report/analysis/distribution.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <utility>

namespace winnow {
namespace {

double ScottBandwidth(const std::vector<double>& values) {
  // Equal values are found by comparing them, since their mean can be off by a rounding.
  if (std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) == values.end()) {
    return 0;
  }
  return std::sqrt(Variance(values)) * std::pow(static_cast<double>(values.size()), -0.2);
}

// The probability that |t| is below sqrt(freedom) * tan(angle). For whole degrees of freedom it is
// a finite series: Abramowitz and Stegun, 26.7.3 and 26.7.4.
double CentralProbability(double angle, int freedom) {
  const bool odd = freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double term = odd ? cosine : 1;
  double sum = 0;
  for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  return odd ? 2 / std::numbers::pi * (angle + std::sin(angle) * sum) : std::sin(angle) * sum;
}

}  // namespace

double Quantile(std::span<const double> sorted, double q) {
  const double rank = q * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(rank);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], rank - std::floor(rank));
}

double Variance(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / (count - 1);
}

double StudentBound(double tail, int freedom) {
  freedom = std::min(freedom, 1000);
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 48; ++step) {
    const double middle = (low + high) / 2;
    (CentralProbability(middle, freedom) < 1 - 2 * tail ? low : high) = middle;
  }
  return std::sqrt(freedom) * std::tan(high);
}

KernelDensity::KernelDensity(std::vector<double> values)
    : values_(std::move(values)), bandwidth_(ScottBandwidth(values_)) {}

double KernelDensity::At(double x) const {
  double sum = 0;
  for (const double value : values_) {
    const double z = (x - value) / bandwidth_;
    sum += std::exp(-z * z / 2);
  }
  return sum / (static_cast<double>(values_.size()) * bandwidth_ * std::sqrt(2 * std::numbers::pi));
}

}  // namespace winnow
