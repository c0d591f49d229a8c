// What the feed-forward blocks are made of.
#pragma once

#include "model/block_call.h"

namespace winnow {

// A network that every token goes through: a dense layer's, or a shared expert.
class Network {
 public:
  Network() = default;  // none
  // Adds its weights to `weights`, under `module`.
  Network(const std::string& module, const Extent& width, const ModelConfig& config,
          WeightList& weights);

  // Returns a bank with the network as its one expert, or an empty one if there is none.
  ExpertBank Load(const LayerSource& source) const;

 private:
  ExpectedLinear gate_;
  ExpectedLinear up_;
  ExpectedLinear down_;
  bool joined_ = false;  // whether `up_` has the gate's rows before its own
};

// Returns the memory that a layer's router, routed experts and shared expert take.
BlockMemory ExpertsMemory(const ModelConfig& config, int layer);

// Calls add(stream, x, first token) for each slice of the tokens that the pass allows at once.
// Returns an undefined tensor, as a BlockFunction does that has added to the stream itself.
Tensor InSlices(const Tensor& x, const BlockCall& call,
                const std::function<void(const Tensor&, const Tensor&, int64_t)>& add);

// Adds `scale` times the gated sum of the layer's routed experts on `x` to `sum`, and shows the
// batch to the pass's observer. It does nothing if the caller has taken the router away, to get the
// rest of the block alone.
void AddRouted(const Tensor& sum, double scale, const Tensor& x, int64_t first_token,
               const BlockCall& call);

}  // namespace winnow
