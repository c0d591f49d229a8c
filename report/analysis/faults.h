// Which variants loop, fall silent or fail to stop clearly more often than another.
#pragma once

#include "report/analysis/gap.h"

namespace winnow {

// Returns each way in which `measured` is clearly worse than `base` on some source of prompts, as
// "loops on 81% of the prompts (the original: 0%)". Its rate must be worse by the rule's margin, be
// worse with every seed, and be worse by more than chance. `risk` is shared among all the rules and
// sources.
std::vector<std::string> FaultsAgainst(const VariantFigures& measured, const VariantFigures& base,
                                       const Results& results, double risk, Seeds seeds);

// Returns the rules' margins in words: "loops at least 10 points more often, or ...".
std::string DegeneracyRule(const Results& results);

}  // namespace winnow
