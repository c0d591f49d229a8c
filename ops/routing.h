// Choosing each token's experts, and sorting the choices by expert.
#pragma once

#include "ops/routed.h"
#include "ops/router_rule.h"
#include "ops/runtime.h"

namespace winnow {

// One layer's router, loaded for a runtime. Each row of its weight is a slot, and several slots may
// lead to one expert.
//
// In most families the router and the experts read the same input, [tokens, hidden]. In the others
// a row of an MoE block's input has up to three parts, side by side: what the experts read, what
// the router reads if that differs, and the token's id if a table chooses its slots. So code that
// only selects rows and passes them on works for every family.
struct Router {
  Tensor weight;        // [slots, hidden], from LoadRouter()
  Tensor slot_experts;  // int64 [slots]: each slot's expert, below `experts`
  int64_t experts = 0;
  int64_t k = 0;  // the slots that each token chooses
  RouterRule rule;
  Tensor bias;            // [slots], added to the logits, from LoadRouter(); or undefined
  Tensor selection_bias;  // float64 [slots], which only the choice adds to the scores; or undefined
  Tensor slot_scales;     // float32 [slots], which multiply the gates; or undefined
  Tensor table;           // int64 [vocabulary, k]: each token's distinct slots; or undefined
  int64_t first_column = 0;  // where the router's part of the input begins

  // Returns the size of an expert's input, and so of its output.
  int64_t expert_size() const { return first_column > 0 ? first_column : weight.size(1); }
};

// The columns that a token's id takes in an MoE block's input.
inline constexpr int64_t kTokenColumns = 3;
// Returns `x` [tokens, size] followed by the columns that hold the int64 `tokens`.
Tensor WithTokens(const Tensor& x, const Tensor& tokens);
// Returns the part of an MoE block's input `x` that the router multiplies.
Tensor RouterInput(const Tensor& x, const Router& router);
// Returns bool [tokens, slots]: the slots that the router's table gives to the tokens of `x`. It is
// undefined if the router has no table.
Tensor TableSlots(const Tensor& x, const Router& router);
// Returns logits under which only the `allowed` slots are chosen, and any other would have a gate
// of 0. If `allowed` is undefined it returns `logits`.
Tensor Restricted(const Tensor& logits, const Tensor& allowed);

// Returns a router's weight or bias on the runtime's device, in the type of RouterLogits().
Tensor LoadRouter(const Tensor& weight, const RouterRule& rule, const Runtime& runtime);
// Returns the logits [tokens, slots] for `x` [tokens, hidden]. They are float64 when the
// activations are float32. Otherwise they have the activations' type, or float32 if
// RouterRule::in_float32 is set. They are not yet Restricted() to the slots of a table.
Tensor RouterLogits(const Tensor& x, const Router& router, const Runtime& runtime);

// Chooses each token's k slots from `logits` [tokens, slots], computes their gates, and sorts the
// choices by expert. A softmax router with no selection bias and no groups chooses by the logits
// themselves, and takes the softmax in float32. Any other router computes its scores in float64.
// Logits that are not finite still give k distinct slots.
Routing Route(const Tensor& logits, const Router& router, const Runtime& runtime);

// Routes as if the `absent` slots had been pruned. `absent` is bool [slots] or [tokens, slots].
Routing RouteWithout(const Tensor& absent, const Tensor& logits, Router router,
                     const Runtime& runtime);

// Returns [tokens, slots]: the function of the logits that the rule names. Autograd can
// follow it.
Tensor SlotScores(const Tensor& logits, const RouterRule& rule);
// Returns the gates [tokens, k] of the `selected` slots, in the type of `scores`, which are from
// SlotScores(). Autograd can follow it.
Tensor GatesOf(const Tensor& scores, const Tensor& selected, const Router& router);
// Returns the Routing for choices that are made already: the `selected` slots and their `gates`,
// both [tokens, k].
Routing SortChoices(const Tensor& selected, const Tensor& gates, const Router& router);

// Returns a random routing, for checking and timing kernels. Every expert is equally likely, and
// has one slot.
Routing RandomRouting(int64_t tokens, int64_t experts, int64_t k, at::Device device);

}  // namespace winnow
