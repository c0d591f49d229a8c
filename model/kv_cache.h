#pragma once

#include "checkpoint/config.h"
#include "ops/cached_attention.h"

namespace winnow {

struct CacheShape {
  int64_t rows;
  int64_t positions;
};

// The keys and values of the sequences being generated, a row for each. Memory that no token has
// reached is never touched.
class KvCache {
 public:
  KvCache(const ModelConfig& config, const Runtime& runtime, CacheShape shape)
      : entries_(at::empty(
            {config.layers, 2, shape.rows, config.kv_heads, shape.positions, config.head_dim},
            runtime.options())) {}

  static int64_t BytesPerToken(const ModelConfig& config, const Runtime& runtime) {
    return static_cast<int64_t>(at::elementSize(runtime.dtype)) * 2 * config.layers *
           config.kv_heads * config.head_dim;
  }

  CachedKv Layer(int layer) const { return {entries_[layer][0], entries_[layer][1]}; }

 private:
  Tensor entries_;  // [layers, 2, rows, kv_heads, positions, head_dim]: keys, then values
};

}  // namespace winnow
