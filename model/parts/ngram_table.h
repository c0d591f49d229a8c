// A table with a vector for each hash of a token's last few predecessors. It has several heads for
// each length of n-gram, and each head has a prime number of rows. It may be larger than the rest
// of the model, so it stays in the mapped files.
#pragma once

#include "model/block_call.h"

namespace winnow {

class NgramTable {
 public:
  // Adds its weights to `weights`. `ordinal` counts the layers before this one that have a table.
  NgramTable(const Json& json, int ordinal, WeightList& weights);

  // Returns the size of a token's vectors, side by side.
  const Extent& size() const { return size_; }
  // Returns what the block must cache as its last tensor: the ids of a sequence's latest tokens.
  CachedTensor Cache() const { return {{longest_ - 1}, at::kLong}; }
  // Returns a function that gives [tokens, size] for the batch, on the device. It ignores its first
  // argument, and must not outlive the table.
  BlockFunction Load(const LayerSource& source) const;

 private:
  // Appends the rows of a token to `rows`. `earlier` has its predecessors, the latest first, and is
  // left as those of the next token.
  void AddRows(int64_t token, std::vector<int64_t>& earlier,
               const std::vector<int64_t>& multipliers, std::vector<int64_t>& rows) const;
  std::vector<int64_t> RowsOf(const std::vector<int64_t>& multipliers, const BlockCall& call) const;

  int64_t longest_;        // n-gram
  int64_t heads_each_;     // for each length, from 2 on
  int64_t end_token_ = 0;  // an n-gram does not reach back beyond this
  Extent size_;
  std::vector<int64_t> head_rows_;
  std::vector<int64_t> first_rows_;  // of each head

  ExpectedWeight multipliers_;
  ExpectedWeight stored_head_rows_;
  ExpectedWeight stored_first_rows_;
  std::vector<ExpectedWeight> shards_;  // all but the last have equally many rows
};

}  // namespace winnow
