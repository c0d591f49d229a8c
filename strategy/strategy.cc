#include "strategy/strategy.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/str_join.h>

#include "strategy/repairing/repair_options.h"

namespace winnow {
namespace {

std::vector<OptionSpec> OptionsOfEveryMethod() {
  std::vector<OptionSpec> options = {
      {"multiple_of", "0",
       "round the number kept up to a multiple of this (slim: down), for serving engines"},
      OptionSpec::Switch("protect", "neither drop nor merge the few experts with huge outputs"),
      OptionSpec::Switch("drop_mtp",
                         "leave the block for multi-token prediction out of an export")};
  for (const OptionSpec& option : RepairOptions()) options.push_back(option);
  return options;
}

}  // namespace

void CheckAllocation(const std::vector<int>& kept, std::span<const LayerView> layers,
                     const Budget& budget) {
  const auto possible = [&](int count) { return count > 0 && count <= layers[0].shape.experts; };
  TORCH_CHECK(
      kept.size() == layers.size() && std::ranges::all_of(kept, possible) &&
          std::accumulate(kept.begin(), kept.end(), int64_t{0}) == std::ssize(layers) * budget.keep,
      "Allocate() must share out ", budget.keep, " experts per layer, and gives [",
      absl::StrJoin(kept, ", "), "]");
}

Registry<Strategy>& StrategyRegistry() {
  static Registry<Strategy> registry("method", OptionsOfEveryMethod);
  return registry;
}

}  // namespace winnow
