#include "strategy/neuron_criterion.h"

namespace winnow {

Registry<NeuronCriterion>& NeuronCriterionRegistry() {
  static Registry<NeuronCriterion> registry("neuron criterion");
  return registry;
}

// The entries of neurons that hardly fire become 0, since their products would be denormal numbers,
// on which many processors are very slow.
Tensor Damped(const Tensor& gram, double damping) {
  Tensor damped = (gram / gram.diagonal().mean().clamp_min(1e-30)).hardshrink(1e-9);
  damped.diagonal().mul_(1 + damping).add_(damping);
  return damped;
}

}  // namespace winnow
