// What narrowing and repairs know of their tokens at one MoE block.
#pragma once

#include "engine/expert_trainer.h"
#include "engine/layer_walk.h"

namespace winnow {

// The compressed model's way into an MoE block, and where the block should take it.
struct BlockStreams {
  // Returns views of the tokens from `first` to before `end`.
  BlockStreams Slice(int64_t first, int64_t end = INT64_MAX) const;
  // Returns the tokens as examples for the variant's routed experts, whose target is what they
  // would have to give beside any shared expert. If a norm or a projection stands between them and
  // the stream, the target is what the original's experts give for the same input.
  Examples ExamplesFor(const Variant& variant, LayerWalk& walk) const;
  // Runs the variant's block, and returns a float64 scalar: the weighted sum, over the tokens, of
  // the mean square by which it misses `aim`.
  Tensor ErrorOf(const Variant& variant, LayerWalk& walk) const;

  int layer;
  Tensor before;   // the compressed model's residual stream, before the block
  Tensor x;        // the block's input
  Tensor aim;      // the original's residual stream, after the block
  Tensor weights;  // float32 [tokens]: of each token's squared error
};

}  // namespace winnow
