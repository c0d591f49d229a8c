// A neuron criterion chooses the neurons that an expert keeps when it is narrowed. A new one is a
// class in pruning/neuron_criteria.cc, or in a plugin.
#pragma once

#include "calibration/registry.h"
#include "ops/expert.h"

namespace winnow {

// What is left of an expert. Both tensors are on the device.
struct KeptNeurons {
  Tensor neurons;  // int64 [width], all different
  // float32 [hidden, width]: a new down projection for those neurons. It is undefined if they keep
  // their own columns, and winnow then does not correct those either.
  Tensor down;
};

// Chooses among one expert's neurons.
class NeuronCriterion {
 public:
  virtual ~NeuronCriterion() = default;

  // Returns `width` of the expert's neurons. `gram` is float32 [neurons, neurons]: the sum of a a'
  // over the expert's tokens, where a is the neurons' activations times the token's gate and the
  // root of its weight. Both arguments are copies, on the device.
  virtual KeptNeurons Keep(const Expert& expert, const Tensor& gram, int width) const = 0;
};

// Returns the registry of neuron criteria, under the names that slim's option `neurons` takes.
Registry<NeuronCriterion>& NeuronCriterionRegistry();

// Returns `gram` over the mean of its diagonal, with `damping` times 1 + each diagonal entry added
// to that entry. The result is positive definite, even for an expert that saw no token.
Tensor Damped(const Tensor& gram, double damping);

}  // namespace winnow
