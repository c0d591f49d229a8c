// Narrowing the routed experts of one layer, on the compressed model's own inputs.
#pragma once

#include "checkpoint/plan/variant.h"
#include "engine/expert_trainer.h"
#include "strategy/strategy.h"

namespace winnow {

// What narrowing a layer works with.
struct NarrowingSite {
  Variant& variant;  // its plan gives the layer's experts, their width and the router
  int layer;
  const Runtime& runtime;
  int64_t room;  // the bytes on the device that it may use
  Path scratch;  // what does not fit waits on this path's disk, or in host memory if it is empty
};

// Stores the narrowed expert that has this index in its layer's plan, and returns a view of it.
using KeepExpert = std::function<StoredExpert(int, const StoredExpert&)>;

// Chooses each expert's neurons by the criterion. If the criterion refits the down projections, it
// then corrects each in turn, by least squares, for what the whole block misses of the target. The
// site's variant gets the new experts, which go to `keep`, or without that to the site's scratch
// path. All ranks must make the call.
void NarrowLayer(const NarrowingSite& site, const Narrowing& narrowing, const Examples& examples,
                 const KeepExpert& keep = {});

// Returns float32 [tokens]: the weights of the tokens' squared errors in narrowing. `before` and
// `after` are the MeanSquares() of the residual stream around the block.
Tensor NarrowingWeights(const Tensor& token_weights, const Tensor& before, const Tensor& after);

// Returns the bytes that NarrowLayer() holds for each example, beside the examples themselves.
int64_t NarrowingBytesPerToken(const ModelConfig& config, int width);
// Returns the floating-point operations of NarrowLayer() on this many examples.
double NarrowingFlops(const ModelConfig& config, LayerShape shape, int64_t tokens);
// Returns how many of `available` calibration tokens narrowing uses when no repair follows.
int64_t NarrowingTokens(const Narrowing& narrowing, const ModelConfig& config, int64_t available);

}  // namespace winnow
