// Adding the experts' outputs to the residual stream, and measuring them on the way.
#pragma once

#include "ops/routing.h"

namespace winnow {

// With gate g and ungated output f. The sums are float64 [slots], over the choices of each slot.
struct RoutedStatistics {
  Tensor norms;       // float32 [tokens, k]: each choice's ||f||
  Tensor count;       // of choices
  Tensor norm;        // the sum of ||f||
  Tensor gated_norm;  // the sum of g ||f||
};

// Adds scale * (the sum of g f over a token's choices, best first) to `stream` [tokens, hidden] in
// place. `outputs` is from RunExperts(). Returns statistics for `slots` slots, or nothing defined
// if `slots` is 0.
RoutedStatistics CombineExperts(const Tensor& stream, double scale, const Tensor& outputs,
                                const Routing& routing, int64_t slots, const Runtime& runtime);

// Spreads `values` [tokens, k] over float64 [tokens, slots], with 0 where a slot is not selected.
Tensor BySlot(const Tensor& values, const Routing& routing, int64_t slots);

}  // namespace winnow
