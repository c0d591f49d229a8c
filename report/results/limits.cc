#include "report/results/limits.h"

#include <cmath>

#include <absl/strings/numbers.h>

#include "io/error.h"
#include "io/units.h"
#include "report/results/results.h"

namespace winnow {

bool Limit::AppliesTo(const SourceResult& data) const {
  if (source.empty() ? data.is_second_mark : source != data.name) return false;
  if (kind == LimitKind::kKl) return data.kind == SourceKind::kText;
  return data.kind == SourceKind::kChoices || data.kind == SourceKind::kTasks;
}

Limit ParseLimit(LimitKind kind, const std::string& source, const std::string& value) {
  if (kind == LimitKind::kAccuracyKept) return {kind, source, ParseShare(value)};
  double kl = 0;
  if (!absl::SimpleAtod(value, &kl) || !std::isfinite(kl) || kl <= 0)
    throw InputError("a limit on KL must be a number above 0, not '", value, "'");
  return {kind, source, kl};
}

void CheckLimits(const Limits& limits, const std::vector<SourceResult>& sources) {
  for (const Limit& limit : limits) {
    const bool on_kl = limit.kind == LimitKind::kKl;
    std::vector<std::string> names;
    for (const SourceResult& source : sources) {
      if (Limit{limit.kind, source.name}.AppliesTo(source)) names.push_back(source.name);
    }
    if (names.empty()) {
      throw InputError(
          on_kl ? "a limit on KL needs 'text' or 'prompts'"
                : "a limit on accuracy needs 'tasks' with a checker, 'choices' or 'scores'",
          ", and the run has none");
    }
    if (!limit.source.empty() && std::ranges::count(names, limit.source) == 0) {
      throw InputError(
          UnknownName(on_kl ? "source of text" : "source with an accuracy", limit.source, names));
    }
  }
}

}  // namespace winnow
