#include "model/parts/ngram_table.h"

#include <cstring>

#include "checkpoint/family/config_values.h"
#include "model/parts/indexer.h"

namespace winnow {
namespace {

int64_t PrimeFrom(int64_t number) {
  const auto is_prime = [](int64_t candidate) {
    for (int64_t divisor = 2; divisor * divisor <= candidate; ++divisor) {
      if (candidate % divisor == 0) return false;
    }
    return candidate > 1;
  };
  while (!is_prime(number)) ++number;
  return number;
}

int Bounded(const Json& json, const std::string& key, int most) {
  return CheckCount(Get<int>(json, key), key, most);
}

int64_t DividedUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Returns [rows, size] on the CPU.
Tensor Gathered(const std::vector<Tensor>& shards, const std::vector<int64_t>& rows) {
  const int64_t each = shards[0].size(0);
  Tensor out = shards[0].new_empty({std::ssize(rows), shards[0].size(1)});
  const int64_t bytes = out.size(1) * out.element_size();
  auto* to = static_cast<char*>(out.data_ptr());
  for (const int64_t row : rows) {
    std::memcpy(to,
                static_cast<const char*>(shards[row / each].const_data_ptr()) + row % each * bytes,
                bytes);
    to += bytes;
  }
  return out;
}

}  // namespace

NgramTable::NgramTable(const Json& json, int ordinal, WeightList& weights)
    : longest_(Bounded(json, "ngram_size", 16)),
      heads_each_(Bounded(json, "heads_per_ngram", 64)),
      size_(ExtentOf(json, Given(json, "ple_embed_dim") ? "ple_embed_dim" : "hidden_size")) {
  const Extent heads{(longest_ - 1) * heads_each_, "(ngram_size - 1) x heads_per_ngram"};
  if (heads.size == 0 || size_.size % heads.size != 0)
    throw InputError(size_.keys, " ", size_.size, " is not a multiple of ", heads.keys);
  const Json& end = Member(json, "eos_token_id");
  end_token_ = As<int64_t>(end.is_array() && !end.empty() ? end[0] : end, "eos_token_id");

  // The heads of all layers take the primes in turn.
  int64_t prime = Bounded(json, "ngram_vocab_size_base", 1 << 30) - 1;
  int64_t rows = 0;
  for (int64_t head = -ordinal * heads.size; head < heads.size; ++head) {
    prime = PrimeFrom(prime + 1);
    if (head < 0) continue;
    head_rows_.push_back(prime);
    first_rows_.push_back(std::exchange(rows, rows + prime));
  }
  const int64_t multiple = Count(json, "make_ngram_vocab_size_divisible_by");
  rows = DividedUp(rows, multiple) * multiple;

  const auto integers = [&](const std::string& name, const Extent& extent) {
    return weights.Expect("ple_embedding." + name, {extent}, ExpectedWeight::kIntegers);
  };
  multipliers_ = integers("layer_multipliers", {longest_, "ngram_size"});
  stored_head_rows_ = integers("ngram_heads_vocab_sizes", heads);
  stored_first_rows_ = integers("ngram_heads_offsets", heads);
  const int64_t each = DividedUp(rows, Bounded(json, "split_ngram_parts", 1 << 16));
  for (int64_t first = 0; first < rows; first += each) {
    shards_.push_back(weights.Expect(
        Concat("ple_embedding.ngram_embedding.shard_", shards_.size(), ".weight"),
        {{std::min(each, rows - first), "ngram_vocab_size_base and split_ngram_parts"},
         {size_.size / heads.size, size_.keys + " / heads"}},
        ExpectedWeight::kLookedUp));
  }
}

void NgramTable::AddRows(int64_t token, std::vector<int64_t>& earlier,
                         const std::vector<int64_t>& multipliers,
                         std::vector<int64_t>& rows) const {
  const auto times = [&](int64_t id, int64_t place) {
    return static_cast<uint64_t>(id) * static_cast<uint64_t>(multipliers[place]);
  };
  uint64_t hash = times(token, 0);
  for (int64_t back = 1; back < longest_; ++back) {
    hash ^= times(earlier[back - 1], back);
    for (int64_t head = (back - 1) * heads_each_; head < back * heads_each_; ++head) {
      const int64_t remainder = static_cast<int64_t>(hash) % head_rows_[head];
      rows.push_back(first_rows_[head] + (remainder + head_rows_[head]) % head_rows_[head]);
    }
  }
  std::shift_right(earlier.begin(), earlier.end(), 1);
  earlier[0] = token;
  if (token == end_token_) std::ranges::fill(earlier, end_token_);
}

std::vector<int64_t> NgramTable::RowsOf(const std::vector<int64_t>& multipliers,
                                        const BlockCall& call) const {
  const std::vector<int64_t> tokens = ToVector<int64_t>(call.batch.tokens);
  std::vector<int64_t> rows;
  for (const Stretch& stretch : StretchesOf(call.batch)) {
    std::vector<int64_t> earlier(longest_ - 1, end_token_);
    if (stretch.position > 0) earlier = ToVector<int64_t>(call.cache.back()[stretch.row]);
    for (int64_t token = stretch.first; token < stretch.first + stretch.count; ++token)
      AddRows(tokens[token], earlier, multipliers, rows);
    if (!call.cache.empty()) call.cache.back()[stretch.row].copy_(Indices(earlier));
  }
  return rows;
}

BlockFunction NgramTable::Load(const LayerSource& source) const {
  const auto integers = [&](const ExpectedWeight& weight) {
    return ToVector<int64_t>(source.Decoded(weight));
  };
  if (integers(stored_head_rows_) != head_rows_ || integers(stored_first_rows_) != first_rows_) {
    throw InputError(source.config.path, ": ngram_vocab_size_base disagrees with the tensors ",
                     stored_head_rows_.name, " and ", stored_first_rows_.name);
  }
  std::vector<Tensor> shards;
  for (const ExpectedWeight& shard : shards_) {
    shards.push_back(source.Decoded(shard));
    if (shards.back().dtype() != shards[0].dtype())
      throw InputError(source.config.path, ": tensor ", shard.name, " differs in type from ",
                       shards_[0].name);
  }
  return [this, shards, multipliers = integers(multipliers_)](const Tensor& /*x*/,
                                                              const BlockCall& call) {
    return Gathered(shards, RowsOf(multipliers, call))
        .view({-1, size_.size})
        .to(call.runtime.device)
        .to(call.runtime.dtype);
  };
}

}  // namespace winnow
