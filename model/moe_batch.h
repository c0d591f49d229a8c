#pragma once

#include <functional>

#include "model/moe_block.h"

namespace winnow {

// What an MoE block saw and did on one batch, on the device. There is no padding among the tokens.
struct MoeBatch {
  int layer;
  int64_t first_token;     // the batch's offset among all the tokens of the pass
  const Runtime& runtime;  // `runtime` and `weights` are for winnow's own use
  const LayerWeights& weights;
  Tensor input;             // [tokens, hidden]: what the experts read
  Tensor router_logits;     // [tokens, slots]; float64 when the arithmetic is float32
  Routing routing;          // its gates are as the model applies them
  Tensor outputs;           // [tokens * k, hidden]: ungated, in the routing's rows
  RoutedStatistics routed;  // the norms of the outputs, and their sums for each slot
  // bool [tokens, slots]: the slots that a table gives to each token, whatever its logits are. It
  // is undefined in a layer without such a table.
  Tensor table_slots;

  // The block itself, which gives the experts' weights and their neurons' activations.
  MoeBlock block() const { return {weights, runtime, table_slots}; }
  // Spreads `values` [tokens, k] over float64 [tokens, slots], with 0 where a slot is not selected.
  Tensor BySlot(const Tensor& values) const {
    return winnow::BySlot(values, routing, router_logits.size(1));
  }
};

// A function that is called with each batch that goes through an MoE block.
using MoeObserver = std::function<void(const MoeBatch&)>;

}  // namespace winnow
