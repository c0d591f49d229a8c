// What a block is given when it runs.
#pragma once

#include "model/batch.h"
#include "model/kv_cache.h"
#include "model/layer_source.h"
#include "model/moe_batch.h"

namespace winnow {

// The settings for running one batch through one layer.
struct LayerPass {
  int layer = 0;
  int64_t first_token = 0;            // the batch's offset among all the tokens of the pass
  const LayerCache* cache = nullptr;  // null when there is no KV cache
  MoeObserver observer;               // may be empty; a dense layer never calls it
  int64_t slice_tokens = INT64_MAX;   // the most tokens in a feed-forward block at once
  // int32 [tokens, ModelConfig::kept_choices], or undefined: where an indexer leaves its choices
  // for the later layers that reuse them.
  Tensor choices;
};

// Everything that a running block can use, apart from its input and its own weights.
struct BlockCall {
  // The residual stream [tokens, hidden], whose norm is the block's input. Behind a connection, a
  // layer's last block gets zeros to add to.
  const Tensor& stream;
  const Batch& batch;  // may be empty for a block that does not mix tokens
  // The tensors that Block::Cache() asked for, each with a first axis of one row per sequence. It
  // is empty when there is no KV cache.
  std::span<const Tensor> cache;
  const LayerWeights& layer;
  const LayerPass& pass;
  const ModelConfig& config;
  const Runtime& runtime;
};

// Calls `continued` if the batch has continuations and `whole` if it has whole sequences, and
// concatenates what they return.
template <typename Continued, typename Whole>
Tensor ForBothParts(const Batch& batch, Continued continued, Whole whole) {
  if (batch.continued == 0) return whole();
  if (batch.continued == batch.size()) return continued();
  return at::cat({continued(), whole()});
}

}  // namespace winnow
