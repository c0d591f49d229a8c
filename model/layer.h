// Running one decoder layer, which is a list of blocks. Autograd can follow the whole layer, unless
// it runs with a KV cache.
#pragma once

#include "model/block_call.h"
#include "model/layer_weights.h"

namespace winnow {

// Returns LayerPass::choices for the tokens of `stream`.
inline Tensor RoomForChoices(const Tensor& stream, const ModelConfig& config) {
  if (config.kept_choices == 0) return {};
  return stream.new_empty({stream.size(0), config.kept_choices}, at::kInt);
}

// Runs the layer on the batch, and adds its blocks' outputs to the residual `stream`
// [tokens, streams * hidden] in place.
void RunLayer(const Tensor& stream, const Batch& batch, const LayerWeights& weights,
              const LayerPass& pass, const ModelConfig& config, const Runtime& runtime);

// Runs all the layer's blocks but the last, updating `stream` in place. Returns the last block's
// input, a row for each token, for RunLastBlock(). It may be `stream` itself.
Tensor RunToLastBlock(const Tensor& stream, const Batch& batch, const LayerWeights& weights,
                      const LayerPass& pass, const ModelConfig& config, const Runtime& runtime);
// Runs the layer's last block on `x` from RunToLastBlock(), and adds its output to `stream`. A
// feed-forward block treats each token alone, so for one of those `batch` may be empty.
void RunLastBlock(const Tensor& stream, const Tensor& x, const Batch& batch,
                  const LayerWeights& weights, const LayerPass& pass, const ModelConfig& config,
                  const Runtime& runtime);

// Returns [tokens, hidden]: the output head's input, from the `stream` after the last layer.
Tensor FinalStates(const Tensor& stream, const LoadedBlock& ending, const ModelConfig& config,
                   const Runtime& runtime);

}  // namespace winnow
