#include "model/parts/compressor.h"

#include <cmath>

#include <ATen/ops/constant_pad_nd.h>

#include "ops/norm.h"

namespace winnow {
namespace {

// From [pools, pool, 2 * size] to [pools, 2 * pool, size]: the first half of each token of the pool
// before, and then the second half of each of the pool's own. `nothing` stands before the first
// pool.
Tensor WithPoolBefore(const Tensor& pools, double nothing) {
  const std::vector<Tensor> halves = pools.chunk(2, 2);
  return at::cat(
      {at::constant_pad_nd(halves[0], {0, 0, 0, 0, 1, 0}, nothing).slice(0, 0, -1), halves[1]}, 1);
}

}  // namespace

Compressor::Compressor(const Extent& size, const Extent& pool, bool overlap, Rope rope,
                       const ModelConfig& config, WeightList& weights)
    : pool_(pool.size), overlap_(overlap), rope_(std::move(rope)) {
  if (size.size < 2 * rope_.frequencies.numel())
    throw InputError(size.keys, " ", size.size, " is below the part of a head that turns");
  const Extent hidden{config.hidden, "hidden_size"};
  const Extent each = overlap ? Extent::Fixed(2) * size : size;
  values_ = weights.ExpectLinear("compressor.wkv", each, hidden);
  gates_ = weights.ExpectLinear("compressor.wgate", each, hidden);
  gate_bias_ = weights.Expect("compressor.ape", {pool, each});
  norm_ = weights.Expect("compressor.norm.weight", {size});
}

IndexerFunctions Compressor::Load(const LayerSource& source) const {
  const auto entries = [both = source.Joined({values_, gates_})](const Tensor& x,
                                                                 const BlockCall& call) {
    return Project(x, both, call.runtime);
  };
  return {entries, std::bind_front(&Compressor::Compressed, this,
                                   source.In(gate_bias_, AccumulationType(source.runtime.dtype)),
                                   source.Gain(norm_))};
}

Tensor Compressor::Compressed(const Tensor& bias, const Tensor& gain, const Tensor& history,
                              const BlockCall& call) const {
  const std::vector<Tensor> parts = history.unflatten(0, {-1, pool_}).chunk(2, 2);
  Tensor values = parts[0];
  Tensor gates = parts[1] + bias;
  if (overlap_) {
    values = WithPoolBefore(values, 0);
    gates = WithPoolBefore(gates, -INFINITY);
  }
  const Tensor means =
      (gates.softmax(1) * values).sum(1, /*keepdim=*/true).to(history.scalar_type());
  return TurnedAtEnd(RmsNorm(means, gain, call.config.norm_epsilon, call.runtime),
                     rope_.At(PoolStarts(history, pool_), call.runtime.dtype))
      .squeeze(1);
}

}  // namespace winnow
