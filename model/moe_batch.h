#pragma once

#include <functional>

#include "model/layer_weights.h"
#include "ops/combine.h"

namespace winnow {

// What an MoE block saw and did on one batch. There is no padding among the tokens.
struct MoeBatch {
  int layer;
  int64_t first_token;  // counted over all the sequences of the pass
  const Runtime& runtime;
  const LayerWeights& weights;
  Tensor input;             // [tokens, hidden]
  Tensor router_logits;     // [tokens, slots], in the type of RouterLogits()
  Routing routing;          // its gates are as the model applies them
  Tensor outputs;           // [tokens * k, hidden]: ungated, in the routing's rows
  RoutedStatistics routed;  // taken while the outputs were combined

  // Spreads `values` [tokens, k] over float64 [tokens, slots], with 0 where a slot is not selected.
  Tensor BySlot(const Tensor& values) const {
    return winnow::BySlot(values, routing, router_logits.size(1));
  }
};

using MoeObserver = std::function<void(const MoeBatch&)>;

}  // namespace winnow
