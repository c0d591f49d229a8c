#pragma once

#include <span>
#include <vector>

namespace winnow {

// Returns the quantile `q`, from 0 to 1, of one or more values in ascending order. It interpolates
// linearly, as numpy.quantile does.
double Quantile(std::span<const double> sorted, double q);

// Returns the variance of two or more values, as an estimate of their population's.
double Variance(std::span<const double> values);

// Returns the value that Student's t with `freedom` degrees of freedom, at least 1, exceeds with
// probability `tail`, which is below 0.5. More than 1,000 degrees count as 1,000.
double StudentBound(double tail, int freedom);

// A Gaussian kernel density estimate with Scott's bandwidth, as scipy.stats.gaussian_kde makes it.
class KernelDensity {
 public:
  explicit KernelDensity(std::vector<double> values);

  // Returns the kernel's standard deviation. It is 0, and there is no density, unless two values
  // differ.
  double bandwidth() const { return bandwidth_; }
  // Returns the density at `x`. The bandwidth must be above 0.
  double At(double x) const;

 private:
  std::vector<double> values_;
  double bandwidth_;
};

}  // namespace winnow
