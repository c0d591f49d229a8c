#include "report/analysis/size_classes.h"

#include <algorithm>
#include <cmath>

namespace winnow {

std::optional<double> RemovedShare(const VariantResult& variant, const Results& results) {
  if (!variant.ratio) return std::nullopt;
  if (variant.removed) return variant.removed;
  // Version 0.1.0 did not record the share. It kept experts whole, so their count gives it.
  if (HasActiveParameters(results) || variant.groups.empty() || results.experts == 0 ||
      variant.kind == VariantKind::kOutside) {
    return variant.ratio;
  }
  double kept = 0;
  for (const auto& [layer, groups] : variant.groups) kept += static_cast<double>(groups.size());
  return 1 - kept / results.experts / static_cast<double>(variant.groups.size());
}

std::string FormatRemoved(double share) { return FormatRatio(std::round(share * 1000) / 1000); }

std::vector<SizeClass> SizeClasses(const VariantList& contenders, const Results& results) {
  constexpr double kEqual = 1e-3;  // for variants that were asked for different ratios
  const auto removed = [&](const VariantFigures* one) {
    return RemovedShare(one->first(), results).value();
  };
  VariantList by_size = contenders;
  std::erase_if(by_size, [](const VariantFigures* one) { return !one->first().ratio; });
  std::ranges::stable_sort(by_size, {}, removed);
  std::vector<SizeClass> classes;
  for (const VariantFigures* contender : by_size) {
    const double share = removed(contender);
    const double ratio = *contender->first().ratio;
    const auto is_like = [&](const VariantFigures* member) {
      return member->first().ratio == ratio || share - removed(member) < kEqual;
    };
    if (classes.empty() || share - classes.back().removed > kSameSize ||
        std::ranges::none_of(classes.back().members, is_like)) {
      classes.push_back({share, ratio});
    }
    SizeClass& own = classes.back();
    own.members.push_back(contender);
    if (std::abs(ratio - own.removed) < std::abs(own.ratio - own.removed)) own.ratio = ratio;
  }
  for (SizeClass& one : classes) {
    std::ranges::sort(one.members, {}, [&](const VariantFigures* member) {
      return std::ranges::find(contenders, member);
    });
  }
  return classes;
}

}  // namespace winnow
