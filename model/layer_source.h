// Loading the weights that a block has listed.
#pragma once

#include <functional>
#include <vector>

#include "checkpoint/family/config.h"

namespace winnow {

// One or more linear maps of the same input, loaded for Project().
struct Projection {
  std::vector<Tensor> weights;  // from LoadJoined()
  Tensor bias;                  // [out], or undefined
};

// Returns [tokens, out] for `x` [tokens, in]. The outputs of several maps stand side by side.
Tensor Project(const Tensor& x, const Projection& projection, const Runtime& runtime);

// Loads one layer's weights for its blocks. Decoded(), In(), Gain() and Matrix() return an
// undefined tensor for a weight that the model lacks.
struct LayerSource {
  std::function<Tensor(const ExpectedWeight&)> read;  // as Checkpoint::Weight() gives it
  const ModelConfig& config;
  const Runtime& runtime;

  // Returns the weight in its stored type, or decoded if it is quantised.
  Tensor Decoded(const ExpectedWeight& weight) const;
  // Returns the weight on the runtime's device, converted to `type`.
  Tensor In(const ExpectedWeight& weight, at::ScalarType type) const;
  // Reads a norm's weight, and returns LoadGain() of it.
  Tensor Gain(const ExpectedWeight& weight) const;
  // Loads one matrix for Linear().
  Tensor Matrix(const ExpectedWeight& weight) const;
  // Loads linear maps that share an input as one Projection, with their outputs side by side.
  Projection Joined(const std::vector<ExpectedLinear>& maps) const;
};

// Returns what a norm with this weight multiplies by: the weight, or 1 + the weight in some
// families. The result is on the runtime's device and in its type.
Tensor LoadGain(const Tensor& weight, const ModelConfig& config, const Runtime& runtime);

}  // namespace winnow
