// The feed-forward half of a layer: the router and its experts.
#pragma once

#include <functional>

#include "model/layer_weights.h"

namespace winnow {

// What an MoE block saw and did on one batch. There is no padding among the tokens.
struct MoeBatch {
  int layer;
  int64_t first_token;  // counted over all the sequences of the pass
  const Runtime& runtime;
  const LayerWeights& weights;
  Tensor input;          // [tokens, hidden]
  Tensor router_logits;  // float32 [tokens, slots]
  Tensor selected;       // int64 [tokens, k]: router slots
  Tensor gates;          // float32 [tokens, k], as the model applies them
  ExpertOutputs outputs;

  // float32 [tokens, k]: the Euclidean norm of each selected expert's ungated output.
  Tensor OutputNorms() const;
  // Spreads `values` [tokens, k] over float64 [tokens, slots], with 0 where a slot is not selected.
  Tensor BySlot(const Tensor& values) const;
};

using MoeObserver = std::function<void(const MoeBatch&)>;

// x is [tokens, hidden]. `observer` may be empty; a dense layer never calls it.
Tensor FeedForward(const Tensor& x, const LayerWeights& weights, const ModelConfig& config,
                   const Runtime& runtime, int layer, int64_t first_token,
                   const MoeObserver& observer);

}  // namespace winnow
