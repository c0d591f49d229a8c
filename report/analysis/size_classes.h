// Groups contenders by the size that they really have. Router groups and `multiple_of` round a
// method's count of experts up, so that can differ from the ratio that was asked for.
#pragma once

#include "report/analysis/analysis.h"

namespace winnow {

// Variants of one ratio are of one size if their removed shares are within this.
inline constexpr double kSameSize = 0.02;

// Returns the share of the routed experts' weights that the variant lacks, or nothing if it has no
// ratio.
std::optional<double> RemovedShare(const VariantResult& variant, const Results& results);
// Returns such a share as "25%" or "34.4%".
std::string FormatRemoved(double share);

// Contenders that are compared with one another.
struct SizeClass {
  double removed = 0;   // by the largest of them
  double ratio = 0;     // of those that they were asked for, the nearest to `removed`
  VariantList members;  // in the order given
};

// Returns the classes of those contenders that have a ratio, from the largest size to the smallest.
std::vector<SizeClass> SizeClasses(const VariantList& contenders, const Results& results);

}  // namespace winnow
