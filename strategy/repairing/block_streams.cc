#include "strategy/repairing/block_streams.h"

#include "model/moe_block.h"

namespace winnow {
namespace {

// Returns, in float32, how far the stream is past the aim after a block of `weights`.
Tensor Overshoot(const BlockStreams& streams, const LayerWeights& weights, const LayerWalk& walk) {
  const Tensor reached = streams.before.clone();
  walk.FeedForward(reached, streams.x, weights);
  return reached.to(at::kFloat).sub_(streams.aim);
}

// Returns float32 [tokens, size]: the gated sum of the outputs of the layer's routed experts.
Tensor RoutedOutput(const Tensor& x, const LayerWeights& weights, const LayerWalk& walk) {
  const MoeBlock block(weights, walk.runtime());
  Tensor sum = x.new_empty({x.size(0), block.output_size()}, at::kFloat);
  walk.InSlices(x.size(0), [&](int64_t begin, int64_t count) {
    const Tensor rows = x.narrow(0, begin, count);
    Routing routing = block.Route(block.Logits(rows));
    const Tensor outputs = block.RunChoices(rows, routing).to(at::kFloat);
    sum.narrow(0, begin, count).copy_(WeightedRows(outputs, routing.rows, routing.gates));
  });
  return sum;
}

// Each stream takes the block's output times a gain of its own. So the output that comes nearest to
// all their aims is a weighted mean, and its error counts by the mean square of the gains.
Examples ThroughConnection(const BlockStreams& streams, const Tensor& overshoot,
                           const TapFunction& connection, const LayerWalk& walk) {
  std::vector<Tensor> parts;
  walk.InSlices(overshoot.size(0), [&](int64_t begin, int64_t count) {
    parts.push_back(connection(streams.before.narrow(0, begin, count), walk.runtime()).gains);
  });
  const Tensor gains = at::cat(parts).to(at::kFloat);
  const Tensor squares = gains.square().sum(1).clamp_min_(1e-12);
  const Tensor sum = gains.unsqueeze(1).bmm(overshoot.unflatten(1, {gains.size(1), -1})).squeeze(1);
  return {streams.x, sum.div_(-squares.unsqueeze(1)), streams.weights * squares / gains.size(1)};
}

}  // namespace

BlockStreams BlockStreams::Slice(int64_t first, int64_t end) const {
  const auto part = [&](const Tensor& all) { return all.slice(0, first, end); };
  return {layer, part(before), part(x), part(aim), part(weights)};
}

Examples BlockStreams::ExamplesFor(const Variant& variant, LayerWalk& walk) const {
  const Checkpoint& checkpoint = variant.checkpoint();
  const ModelConfig& config = checkpoint.config();
  if (x.size(0) == 0) return {x, x.new_empty({0, config.expert_size()}, at::kFloat), weights};
  if (!config.ExpertsAreDirect()) {
    const Tensor target = RoutedOutput(x, walk.Load(variant.Unchanged(), layer), walk);
    if (!config.family->moe.own_norms) return {x, target, weights};
    // After the norm, an error counts against the size of the experts' sum.
    return {x, target, weights * MeanSquares(aim, checkpoint) / MeanSquares(target, checkpoint)};
  }
  const LayerWeights trunk = walk.LoadTrunk(variant, layer);
  const Tensor overshoot = Overshoot(*this, trunk, walk).div_(config.residual_scale);
  const TapFunction& connection = trunk.blocks.back().tap;
  return connection ? ThroughConnection(*this, overshoot, connection, walk)
                    : Examples{x, overshoot.neg_(), weights};
}

Tensor BlockStreams::ErrorOf(const Variant& variant, LayerWalk& walk) const {
  const Tensor squares = Overshoot(*this, walk.Load(variant, layer), walk).square_().mean(1);
  return (squares * weights).sum(at::kDouble);
}

}  // namespace winnow
