// The verdict in words.
#pragma once

#include "report/analysis/analysis.h"

namespace winnow {

// A headline such as "At 50% on wiki, reap-50 is the best.", and the sentences that support and
// qualify it, in plain text.
struct Ruling {
  std::string headline;
  std::string reasons;
};

// Returns a ruling for each pick, any caveat that holds for them all, and last one on what is fit
// to ship. If there is no pick, a ruling says why.
std::vector<Ruling> Rulings(const Analysis& analysis);

// Returns a sentence such as "m-smoe-50 is degenerate: it loops on 81% of the prompts (the
// original: 0%)."
std::string FaultSentence(const VariantFigures& degenerate);

}  // namespace winnow
