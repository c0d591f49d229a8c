// The layer walk, for work that needs all of a layer's inputs together.
#pragma once

#include "engine/layer_loader.h"
#include "engine/waves.h"

namespace winnow {

// Takes all the sequences through one layer before the next, with one layer loaded at a time. The
// caller holds the residual streams, each [tokens, ModelConfig::stream_size()].
class LayerWalk {
 public:
  // `sequences` must outlive the walk. Throws an InputError unless a layer can run with
  // `kept_bytes` of the memory set aside.
  LayerWalk(const Variant& variant, std::span<const Tokens> sequences, int64_t kept_bytes,
            const Runtime& runtime);

  // Returns the residual stream before the first layer: the packed embeddings.
  Tensor Embed() const;
  // Loads a layer of any variant of the checkpoint. The caller must drop the previous layer first.
  LayerWeights Load(const Variant& variant, int layer);
  // Loads a layer as Load() does, but without its router and routed experts. FeedForward() then
  // adds only a shared expert's output, or a dense block's.
  LayerWeights LoadTrunk(const Variant& variant, int layer) const;
  // Gives back the memory of the layer that the caller has dropped.
  void Release() const { loader_.Release(); }

  // Runs the layer's blocks before the feed-forward block on `stream`, in place, and returns the
  // feed-forward block's input. Throws an InputError if that is not finite.
  //
  // Some layers reuse what an earlier one's indexer chose. The walk keeps that for one stream,
  // which goes through the layers in order. For any other, the caller must keep `choices`, from
  // RoomForChoices().
  Tensor Mix(const Tensor& stream, const LayerWeights& weights, int layer,
             const Tensor& choices = {});
  // Adds the feed-forward block's output for `x`, which Mix() returned, to `stream`. The two may
  // hold any subset of the tokens.
  void FeedForward(const Tensor& stream, const Tensor& x, const LayerWeights& weights) const;

  // Calls `work` with the first token and the size of each slice of `tokens` tokens that a
  // feed-forward block may take at once.
  void InSlices(int64_t tokens, const std::function<void(int64_t, int64_t)>& work) const;

  const Runtime& runtime() const { return runtime_; }

 private:
  const Checkpoint& checkpoint_;
  const Runtime runtime_;
  LayerLoader loader_;
  std::vector<Wave> batches_;
  Tensor choices_;
};

// Returns how many of `wanted` tokens a walk over `sequences` can keep, at `bytes` each, in half of
// the memory that its layers do not need. If that is fewer, it warns, naming `purpose`, and returns
// a power of two (at least 256), which seldom depends on what memory happens to be free.
int64_t TokensThatFit(const Variant& variant, std::span<const Tokens> sequences, int64_t wanted,
                      int64_t bytes, const std::string& purpose, const Runtime& runtime);

// Returns the bytes that a walk's stream takes for one token at most, with its choices.
inline int64_t StreamBytesPerToken(const ModelConfig& config) {
  return 4 * (config.stream_size() + config.kept_choices);
}

// Returns the mean square of each token's stream plus the norm's epsilon, as float32 [tokens]. An
// RMS norm divides by the root of this.
Tensor MeanSquares(const Tensor& stream, const Checkpoint& checkpoint);

}  // namespace winnow
