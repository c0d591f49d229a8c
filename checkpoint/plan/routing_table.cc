#include "checkpoint/plan/routing_table.h"

#include <span>

#include <absl/strings/str_join.h>

namespace winnow {
namespace {

// For each of the checkpoint's experts, all the slots from the most similar to the least.
std::vector<int64_t> SlotsBySimilarity(const Tensor& router, const std::vector<int64_t>& kept) {
  const Tensor wide = router.to(at::kDouble);
  const Tensor rows = wide / wide.square().sum(1, /*keepdim=*/true).sqrt().clamp_min(1e-300);
  const Tensor cosines = rows.mm(rows.index_select(0, Indices(kept)).t());
  return ToVector<int64_t>(cosines.argsort(/*stable=*/true, 1, /*descending=*/true));
}

bool AreDistinctExperts(std::span<const int64_t> row, int64_t experts) {
  return std::ranges::all_of(row, [&](int64_t expert) {
    return expert >= 0 && expert < experts && std::ranges::count(row, expert) == 1;
  });
}

}  // namespace

Tensor PlannedTable(const Checkpoint& checkpoint, int layer, const std::vector<Slot>& slots) {
  const std::string name = checkpoint.inventory().InBlock(layer, checkpoint.layout().table);
  const Tensor& stored = checkpoint.shards().Get(name);
  const int64_t experts = checkpoint.config().ExpertsIn(layer);
  const int64_t k = stored.size(1);
  constexpr int64_t kDropped = -1;
  std::vector<int64_t> kept;
  std::vector<int64_t> slot_of(experts, kDropped);
  for (const Slot& slot : slots) {
    slot_of[slot.router_row] = std::ssize(kept);
    kept.push_back(slot.router_row);
  }
  const std::vector<int64_t> nearest = SlotsBySimilarity(checkpoint.Router(layer), kept);
  const std::vector<int64_t> before = ToVector<int64_t>(stored);
  std::vector<int64_t> after(before.size());
  for (int64_t token = 0; token < stored.size(0); ++token) {
    const std::span<const int64_t> old_row = std::span(before).subspan(token * k, k);
    const std::span<int64_t> row = std::span(after).subspan(token * k, k);
    if (!AreDistinctExperts(old_row, experts)) {
      throw InputError(checkpoint.shards().FileOf(name).path(), ": tensor ", name, " gives token ",
                       token, " the experts [", absl::StrJoin(old_row, ", "), "], which are not ",
                       k, " different ones of the ", experts);
    }
    std::ranges::transform(old_row, row.begin(), [&](int64_t expert) { return slot_of[expert]; });
    for (int64_t place = 0; place < k; ++place) {
      if (row[place] != kDropped) continue;
      const auto candidates = std::span(nearest).subspan(old_row[place] * kept.size(), kept.size());
      row[place] = *std::ranges::find_if(
          candidates, [&](int64_t slot) { return std::ranges::count(row, slot) == 0; });
    }
  }
  return Indices(after).view(stored.sizes()).to(stored.scalar_type());
}

}  // namespace winnow
