#pragma once

#include "model/batch.h"

namespace winnow {

// The keys and values of the sequences being generated, a row for each.
class KvCache {
 public:
  KvCache(const ModelConfig& config, const Runtime& runtime, int64_t rows, int64_t positions);

  static int64_t BytesPerToken(const ModelConfig& config, const Runtime& runtime);

  // key and value are [tokens, kv_heads, head_dim], for all the batch's tokens.
  void Store(int layer, const Batch& batch, const Tensor& key, const Tensor& value);
  // Attention for the batch's continuations, whose `query` is [continued, heads, head_dim].
  Tensor Attend(int layer, const Batch& batch, const Tensor& query, double scale) const;
  // Copies the first `positions` of a row over another's, in all layers.
  void MoveRow(int64_t from, int64_t to, int64_t positions);

 private:
  Tensor entries_;  // [layers, 2, rows, kv_heads, positions, head_dim]: keys, then values
};

}  // namespace winnow
