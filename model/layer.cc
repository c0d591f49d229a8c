#include "model/layer.h"

#include "ops/autograd.h"
#include "ops/norm.h"

namespace winnow {
namespace {

// Adds the previous block's output, `owed`, to the stream unless that is undefined, and returns the
// normalised input of `block`. In the usual case one kernel does both.
Tap Read(const Tensor& stream, const Tensor& owed, const LoadedBlock& block,
         const ModelConfig& config, const Runtime& runtime) {
  if (!block.tap && block.gain.defined())
    return {
        AddAndNorm(stream, owed, config.residual_scale, block.gain, config.norm_epsilon, runtime)};
  if (owed.defined()) stream.add_(owed * config.residual_scale);
  Tap tap = block.tap ? block.tap(KeptForBackward(stream), runtime) : Tap{KeptForBackward(stream)};
  if (block.gain.defined()) tap.x = RmsNorm(tap.x, block.gain, config.norm_epsilon, runtime);
  return tap;
}

// Puts a block's `output` into the streams, as its connection's `tap` says.
void Write(const Tensor& stream, const Tap& tap, const Tensor& output) {
  const Tensor streams = stream.unflatten(1, {tap.gains.size(1), -1});
  if (tap.mixing.defined()) streams.copy_(tap.mixing.mT().bmm(KeptForBackward(streams)));
  streams.addcmul_(tap.gains.unsqueeze(2), output.unsqueeze(1));
}

// The arguments of one layer's run.
struct LayerRun {
  const Tensor& stream;
  const Batch& batch;
  const LayerWeights& weights;
  const LayerPass& pass;
  const ModelConfig& config;
  const Runtime& runtime;

  BlockCall CallOf(size_t block, const Tensor& own_stream) const {
    const auto cache = pass.cache == nullptr ? std::span<const Tensor>() : (*pass.cache)[block];
    return {own_stream, batch, cache, weights, pass, config, runtime};
  }

  Tensor Output(size_t index, const Tensor& x, const Tensor& own_stream) const {
    const LoadedBlock& block = weights.blocks[index];
    Tensor output = block.run(x, CallOf(index, own_stream));
    if (!block.output_gain.defined()) return output;
    return RmsNorm(output, block.output_gain, config.norm_epsilon, runtime);
  }

  Tap ToLastBlock() const {
    Tensor owed;
    for (size_t index = 0;; ++index) {
      const LoadedBlock& block = weights.blocks.at(index);
      Tap tap = Read(stream, std::exchange(owed, {}), block, config, runtime);
      if (block.input) tap.x = block.input(tap.x, CallOf(index, stream));
      if (index + 1 == weights.blocks.size()) return tap;
      owed = Output(index, tap.x, stream);
      if (block.tap) Write(stream, tap, std::exchange(owed, {}));
    }
  }

  void LastBlock(const Tap& tap) const {
    const Tensor sum =
        tap.gains.defined() ? stream.new_zeros({stream.size(0), config.hidden}) : stream;
    const Tensor output = Output(weights.blocks.size() - 1, tap.x, sum);
    if (output.defined()) sum.add_(output * config.residual_scale);
    if (tap.gains.defined()) Write(stream, tap, sum);
  }
};

}  // namespace

Tensor RunToLastBlock(const Tensor& stream, const Batch& batch, const LayerWeights& weights,
                      const LayerPass& pass, const ModelConfig& config, const Runtime& runtime) {
  return LayerRun{stream, batch, weights, pass, config, runtime}.ToLastBlock().x;
}

void RunLastBlock(const Tensor& stream, const Tensor& x, const Batch& batch,
                  const LayerWeights& weights, const LayerPass& pass, const ModelConfig& config,
                  const Runtime& runtime) {
  const TapFunction& connection = weights.blocks.back().tap;
  Tap tap = connection ? connection(KeptForBackward(stream), runtime) : Tap();
  tap.x = x;
  LayerRun{stream, batch, weights, pass, config, runtime}.LastBlock(tap);
}

void RunLayer(const Tensor& stream, const Batch& batch, const LayerWeights& weights,
              const LayerPass& pass, const ModelConfig& config, const Runtime& runtime) {
  const LayerRun run{stream, batch, weights, pass, config, runtime};
  run.LastBlock(run.ToLastBlock());
}

Tensor FinalStates(const Tensor& stream, const LoadedBlock& ending, const ModelConfig& config,
                   const Runtime& runtime) {
  return Read(stream, {}, ending, config, runtime).x;
}

}  // namespace winnow
