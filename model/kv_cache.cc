#include "model/kv_cache.h"

namespace winnow {

// Zeros, since attention multiplies even masked values by their weight of 0.
KvCache::KvCache(const ModelConfig& config, const Runtime& runtime, int64_t rows, int64_t positions)
    : entries_(at::zeros({config.layers, 2, rows, config.kv_heads, positions, config.head_dim},
                         runtime.options())) {}

int64_t KvCache::BytesPerToken(const ModelConfig& config, const Runtime& runtime) {
  return static_cast<int64_t>(at::elementSize(runtime.dtype)) * 2 * config.layers *
         config.kv_heads * config.head_dim;
}

void KvCache::Store(int layer, const Batch& batch, const Tensor& key, const Tensor& value) {
  entries_[layer][0].transpose(1, 2).index_put_({batch.rows, batch.positions}, key);
  entries_[layer][1].transpose(1, 2).index_put_({batch.rows, batch.positions}, value);
}

Tensor KvCache::Attend(int layer, const Batch& batch, const Tensor& query, double scale) const {
  const Tensor used =
      entries_[layer].narrow(1, 0, batch.continued).narrow(3, 0, batch.visible.size(1));
  return CachedAttention(query, used[0], used[1], batch.visible, scale);
}

void KvCache::MoveRow(int64_t from, int64_t to, int64_t positions) {
  const Tensor used = entries_.narrow(4, 0, positions);
  used.select(2, to).copy_(used.select(2, from));
}

}  // namespace winnow
