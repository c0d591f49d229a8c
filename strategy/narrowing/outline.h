// The plan that a strategy's choice of experts and width becomes, before the neurons are chosen.
#pragma once

#include "strategy/planning.h"

namespace winnow {

// Gives a plan of copies the width. Each routed expert gets its first neurons, which only stand in
// for those that NarrowLayer() will choose. A shared expert that must be narrowed too gets its
// final form here, from the original model's activations.
void OutlineNarrowing(Plan& plan, int width, const Narrowing& narrowing, uint64_t seed,
                      const PlanInputs& inputs);

// Does the part of OutlineNarrowing() that is about the routed experts, which needs no data.
void OutlineRoutedExperts(Plan& plan, int width, const ModelConfig& config);

// Returns whether the shared experts must be narrowed if the routed ones have this width.
bool NarrowsSharedExperts(const ModelConfig& config, int width);
// Returns the layer's shared expert at this width, given the block's inputs `x` and the weights of
// their errors.
Expert NarrowedSharedExpert(int layer, int width, const Narrowing& narrowing, const Tensor& x,
                            const Tensor& weights, const PlanInputs& inputs);

}  // namespace winnow
