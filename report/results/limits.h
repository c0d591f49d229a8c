// What the user asks of a variant that is to be shipped.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace winnow {

struct SourceResult;

enum class LimitKind {
  kKl,            // the most KL on text
  kAccuracyKept,  // the least share of the original's accuracy on choices, tasks and outside scores
};
// The names of LimitKind in configs and in results.json.
inline constexpr std::array<const char*, 2> kLimitKinds = {"kl", "accuracy_kept"};

struct Limit {
  LimitKind kind = LimitKind::kKl;
  std::string source;  // empty for every source that has the metric
  double value = 0;

  bool AppliesTo(const SourceResult& data) const;
};
using Limits = std::vector<Limit>;

// Reads a KL above 0, or a share such as 0.95 or 95%. Throws an InputError for anything else.
Limit ParseLimit(LimitKind kind, const std::string& source, const std::string& value);

// Throws an InputError if a limit applies to none of the sources.
void CheckLimits(const Limits& limits, const std::vector<SourceResult>& sources);

}  // namespace winnow
