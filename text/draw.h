#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "io/context.h"
#include "io/random.h"
#include "text/records.h"

namespace winnow {

// Draws a random sample from a stream of rows of any length, in one pass. The seed gives each
// position a random key, and rows are drawn in order of key until their weights reach the wanted
// sum. So the sample depends on neither the file format nor how the rows are divided among files,
// and a larger sample includes a smaller one.
//
// A row whose key is too high is never parsed. The others are held as records, and converted to
// items at the end or when they take too much memory, and then only as many as the sample needs.
template <typename Item>
class Draw {
 public:
  // `selection.samples` is the wanted sum of weights, or 0 for all rows. An item that weighs 0 is
  // left out. An InputError from `convert` gets the row's place in front.
  Draw(
      const Selection& selection, std::function<Item(const Record&)> convert,
      std::function<int64_t(const Item&)> weigh = [](const Item& /*item*/) { return 1; })
      : selection_(selection), convert_(std::move(convert)), weigh_(std::move(weigh)) {}

  // Offers the current row of `records` to the sample. Call it once for every row, in order.
  void Offer(const Records& records) {
    const int64_t position = offered_++;
    if (selection_.samples == 0) {
      Item item = Convert(records.Read());
      if (weigh_(item) > 0) all_.push_back(std::move(item));
      return;
    }
    const uint64_t key = MixSeed(MixSeed(0, selection_.seed), position);
    if (key > highest_key_) return;
    const Entry& entry = held_.emplace(key, Entry{position, records.Read()}).first->second;
    waiting_bytes_ += BytesOf(entry.record);
    if (waiting_bytes_ > kMostWaitingBytes) Settle();
  }

  // Returns the sample in the order of the stream. Call it after the last Offer().
  std::vector<Item> InStreamOrder() && { return Finish(/*as_drawn=*/false); }
  // Returns the sample in the order drawn, or in the order of the stream if all rows are wanted.
  // Call it after the last Offer().
  std::vector<Item> AsDrawn() && { return Finish(/*as_drawn=*/true); }

 private:
  static constexpr int64_t kMostWaitingBytes = 32 << 20;

  struct Entry {
    int64_t position;
    Record record;  // until it is an item
    std::optional<Item> item;
  };

  Item Convert(const Record& record) const {
    ThrowIfStopped();
    return AtPlace(record.place, [&] { return convert_(record); });
  }

  // Keeps only what would be drawn if the stream ended here.
  void Settle() {
    auto next = held_.begin();
    for (int64_t sum = 0; next != held_.end() && sum < selection_.samples;) {
      Entry& entry = next->second;
      if (!entry.item) entry.item = Convert(std::exchange(entry.record, {}));
      const int64_t weight = weigh_(*entry.item);
      sum += weight;
      if (sum >= selection_.samples) highest_key_ = next->first;
      next = weight > 0 ? std::next(next) : held_.erase(next);
    }
    held_.erase(next, held_.end());
    waiting_bytes_ = 0;
  }

  std::vector<Item> Finish(bool as_drawn) {
    Settle();
    std::vector<Entry*> order;
    for (auto& [key, entry] : held_) order.push_back(&entry);
    if (!as_drawn) {
      std::sort(order.begin(), order.end(),
                [](auto* a, auto* b) { return a->position < b->position; });
    }
    for (Entry* entry : order) all_.push_back(*std::move(entry->item));
    return std::move(all_);
  }

  Selection selection_;
  std::function<Item(const Record&)> convert_;
  std::function<int64_t(const Item&)> weigh_;
  int64_t offered_ = 0;
  uint64_t highest_key_ = UINT64_MAX;  // that can still be drawn
  std::map<uint64_t, Entry> held_;     // by key
  int64_t waiting_bytes_ = 0;
  std::vector<Item> all_;
};

}  // namespace winnow
