// Which variants are fit to ship: those that are shown to meet the user's limits.
#pragma once

#include <array>

#include "report/analysis/analysis.h"

namespace winnow {

// How a contender stands against the limits, from the best to the worst.
enum class Standing {
  kMeets,     // every seed is within every limit, by more than chance
  kUnproven,  // it is within them, but not by that much; or it was not measured
  kFails,     // some seed is beyond a limit, or is degenerate
};
// The name of each Standing in results.json.
inline constexpr std::array<const char*, 3> kStandings = {"meets", "unproven", "fails"};

struct Trial {
  const VariantFigures* contender;
  Standing standing;
  // The figures that decide it: "its KL on wiki is 0.51, against a limit of 0.3".
  std::string reason;
};

struct Shipping {
  // For each contender that has a size, but the original. The smallest in the stock layout is
  // first.
  std::vector<Trial> trials;
  // The first that meets the limits. Among equal sizes, it is the best by the first limit's metric.
  const VariantFigures* choice = nullptr;
};

// Tries the contenders against the limits of the results, of which there must be some. The chance
// that any contender is wrongly found to meet them is about kRisk at most.
Shipping DecideShipping(const Analysis& analysis);

}  // namespace winnow
