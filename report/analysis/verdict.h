// Which of the variants of one size is the best, and how sure that is.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "report/analysis/analysis.h"

namespace winnow {

// How a contest ended. A contender is "sound" if it is not degenerate.
enum class Outcome {
  kClear,      // the winner is sound, and beats every rival
  kTooClose,   // it does not beat some rival
  kTooFew,     // the source has too few samples to tell
  kOnlySound,  // it beats every rival, and they are all degenerate
  kUnopposed,  // there is no other to compare it with
  kAllDegenerate,
  kUnmeasured,      // no contender has the metric
  kBestDegenerate,  // the best is degenerate, but not clearly more so than any rival
};
// The name of each Outcome in results.json.
inline constexpr std::array<const char*, 8> kOutcomes = {
    "clear",     "too_close",      "too_few",    "only_sound",
    "unopposed", "all_degenerate", "unmeasured", "best_degenerate"};

// A degenerate contender that has its faults clearly more often than a rival.
struct Defeat {
  const VariantFigures* loser;
  std::vector<std::string> faults;  // as FaultsAgainst() gives them
};

// The contest of one size's contenders on one source. It points into the analysis.
//
// One contender beats another only by a paired difference between those two: the other is
// degenerate and has a fault clearly more often or, failing that, it is clearly behind in the
// metric.
struct Pick {
  double ratio = 0;    // as asked for
  double removed = 0;  // the real share
  std::string source;
  int samples = 0;
  Metric metric = Metric::kKl;
  Outcome outcome = Outcome::kUnmeasured;
  const VariantFigures* leader = nullptr;  // the best by the metric alone; of equals, the first
  // The best that no rival beats. It is null if all are degenerate.
  const VariantFigures* winner = nullptr;
  // The best that the winner does not beat, or else the next best.
  const VariantFigures* runner_up = nullptr;
  const VariantFigures* best_stock = nullptr;  // the best of the sound that need no compact layout
  std::optional<Estimate> difference;          // the winner's metric minus the runner-up's
  std::optional<Estimate> tested_difference;   // the same, with the wider interval that decides
  bool needs_seeds = false;    // only the spread between the seeds leaves that difference unclear
  bool clearly_ahead = false;  // the winner is so in the metric, of every rival
  VariantList also_close;      // further ones that the winner does not beat
  std::vector<Defeat> ruled_out;  // by the winner
  VariantList degenerate;
  VariantList unranked;  // without the metric

  // Returns whether the winner is sound, has rivals and beats them all.
  bool decided() const { return outcome == Outcome::kClear || outcome == Outcome::kOnlySound; }
  // Returns whether the winner answered any prompts, without which it cannot be found degenerate.
  bool checked() const { return winner != nullptr && !winner->first().prompts.empty(); }
};

// Returns a pick for each size class, from the largest, and each source of text and of tasks. In a
// run without text, each source of choices has one too. Contenders are ranked by the source's
// RankingMetric(). If the methods are equally good, the chance that any pick is kClear or
// kOnlySound is at most kRisk.
std::vector<Pick> Picks(const Analysis& analysis);

}  // namespace winnow
