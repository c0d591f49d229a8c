#include "strategy/repairing/block_streams.h"

namespace winnow {
namespace {

// Returns float32 [tokens, hidden]: how far the stream is past the aim after a block of `weights`.
Tensor Overshoot(const BlockStreams& streams, const LayerWeights& weights, const LayerWalk& walk) {
  const Tensor reached = streams.before.clone();
  walk.FeedForward(reached, streams.x, weights);
  return reached.to(at::kFloat).sub_(streams.aim);
}

}  // namespace

BlockStreams BlockStreams::Slice(int64_t first, int64_t end) const {
  const auto part = [&](const Tensor& all) { return all.slice(0, first, end); };
  return {layer, part(before), part(x), part(aim), part(weights)};
}

Examples BlockStreams::ExamplesFor(const Variant& variant, const LayerWalk& walk) const {
  const double scale = variant.checkpoint().config().residual_scale;
  return {x, Overshoot(*this, walk.LoadTrunk(variant, layer), walk).div_(-scale), weights};
}

Tensor BlockStreams::ErrorOf(const Variant& variant, LayerWalk& walk) const {
  const Tensor squares = Overshoot(*this, walk.Load(variant, layer), walk).square_().mean(1);
  return (squares * weights).sum(at::kDouble);
}

}  // namespace winnow
