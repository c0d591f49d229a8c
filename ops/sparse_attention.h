// Attention in which each token sees only the keys that an indexer has chosen for it. These are
// plain forms: they compute every score, a few at a time, and mask those that were not chosen.
#pragma once

#include "ops/cached_attention.h"
#include "ops/packed_attention.h"

namespace winnow {

// What an indexer has chosen for some tokens. Pool p of a sequence is its `pool` tokens from
// position p * pool on. A token also sees the earlier tokens that do not yet fill a pool.
struct ChosenKeys {
  Tensor pools;  // int32 [tokens, count]; a pool that is not yet full at the token is ignored
  int64_t pool = 1;

  ChosenKeys Tokens(int64_t begin, int64_t end) const { return {pools.slice(0, begin, end), pool}; }
};

// Returns how many queries to take at once, if each has `scores` scores.
int64_t QueriesAtOnce(int64_t scores, at::Device device);

// Returns int32 [tokens, count]: the `count` best pools for consecutive tokens of one sequence,
// the first of which is at `position`. `keys` [pools, size] must have more pools than that. A
// pool's score is the sum over the heads of `weights` [tokens, heads] times max(0, query . key),
// for `queries` [tokens, heads, size].
Tensor BestPools(const Tensor& queries, const Tensor& weights, const Tensor& keys, int64_t position,
                 int64_t pool, int64_t count);

// Returns bool [tokens, pools]: whether each of the first `pools` pools is in a row of `chosen`.
Tensor PoolMask(const Tensor& chosen, int64_t pools);

// Returns [tokens, heads, size]: attention of `query` [tokens, heads, size] to the keys that are
// `visible`, bool [tokens, keys]. `keys` and `values` are [kv_heads, keys, size], in the
// accumulation type. Of `rule` it uses the scale and the sinks.
Tensor MaskedAttention(const Tensor& query, const Tensor& keys, const Tensor& values,
                       const Tensor& visible, const AttentionRule& rule);

// As PackedAttention(), but over the chosen keys. It has no window and no chunks.
Tensor SparsePackedAttention(const Qkv& qkv, const Packing& packing, const ChosenKeys& chosen,
                             const AttentionRule& rule);
// As CachedAttention(), but over the chosen keys. It waits for the device.
Tensor SparseCachedAttention(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                             const ChosenKeys& chosen, const AttentionRule& rule);

}  // namespace winnow
