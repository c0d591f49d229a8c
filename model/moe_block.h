// The router and the routed experts of one layer, for a statistic or a strategy to run on inputs of
// its own choice. All tensors are on the device. Inputs are in the type of the model's activations.
//
// An input `x` is [tokens, hidden] in most families. In Gemma 4, in Nemotron with latent experts
// and in DeepSeek-V4's first layers, the router needs more than the experts read. There a row of
// BlockInputs::input or Examples::x has further columns after the experts' `hidden`. So pass whole
// rows of those to the router. The experts take them whole or cut.
#pragma once

#include <functional>
#include <vector>

#include "ops/expert.h"
#include "ops/routed.h"
#include "ops/router_rule.h"

namespace winnow {

struct ExpertBank;
struct LayerWeights;
struct Runtime;

// One expert whose weights are on the device. It is valid only during the call that
// MoeBlock::ForEachExpert() passes it to.
class LoadedExpert {
 public:
  // Only MoeBlock makes one.
  LoadedExpert(const ExpertBank& bank, int64_t index, std::vector<int64_t> slots,
               const Runtime& runtime)
      : bank_(bank), index_(index), slots_(std::move(slots)), runtime_(runtime) {}

  // The router slots that lead to this expert: one, unless the model has been merged before.
  const std::vector<int64_t>& slots() const { return slots_; }
  // Returns a copy of its weights. Their type may be narrower than that of the activations.
  Expert Weights() const;
  // Returns [tokens, width]: its neurons' activations on `x` [tokens, hidden], which are what its
  // down projection multiplies.
  Tensor Activations(const Tensor& x) const;
  // Returns [tokens, hidden]: its output on `x` [tokens, hidden], without any gate.
  Tensor Output(const Tensor& x) const;
  // Returns float32 [hidden]: the sum of Output() over the tokens. The down projection is linear,
  // so it is applied once to the summed activations, which saves a third of the work.
  Tensor SummedOutput(const Tensor& x) const;

 private:
  const ExpertBank& bank_;
  int64_t index_;
  std::vector<int64_t> slots_;
  const Runtime& runtime_;
};

// The gradient of a loss with respect to the block's weights. All tensors are float32, on the
// device, and of the weights' shapes. They may share memory, so do not write to them.
struct BlockGradients {
  std::vector<Expert> experts;  // for each router slot; zeros for an expert that no token chose
  Tensor router;                // flows through the gates only, since the choices have no gradient
};

// A view of one layer's router and routed experts. It is valid only during the call that winnow
// passes it to.
class MoeBlock {
 public:
  // Only winnow makes one.
  MoeBlock(const LayerWeights& weights, const Runtime& runtime, Tensor allowed = {})
      : weights_(weights), runtime_(runtime), allowed_(std::move(allowed)) {}

  // Returns the size of an expert's output, which is MoeShape::hidden.
  int64_t output_size() const;
  // Returns the rule by which the router chooses slots and computes their gates.
  const RouterRule& rule() const;
  // Returns the float64 bias [slots] that the router adds to the scores when it chooses slots. The
  // gates do not include it. It is undefined in a family that has no such bias.
  Tensor SelectionBias() const;

  // Returns the router's logits [tokens, slots] for `x`. Where a table gives each token its slots,
  // the other slots' logits are so low that their gates would be 0.
  Tensor Logits(const Tensor& x) const;
  // Returns [tokens, slots]: the function of the logits that rule() names, such as the softmax.
  Tensor Scores(const Tensor& logits) const;
  // Returns the choices and gates that the model makes from these logits.
  Routing Route(const Tensor& logits) const;
  // Routes as if the `absent` slots had been pruned. `absent` is bool [slots] or [tokens, slots].
  Routing RouteWithout(const Tensor& absent, const Tensor& logits) const;
  // Returns a Routing for choices of your own: int64 slots and float32 gates, both [tokens, k].
  Routing RouteTo(const Tensor& selected, const Tensor& gates) const;

  // Returns [tokens * k, hidden]: the ungated output of each choice, in the routing's rows. If
  // rule().gates_input is true, it multiplies the inputs by the gates, and sets the gates in
  // `routing` to 1.
  Tensor RunChoices(const Tensor& input, Routing& routing) const;
  // Calls `visit` with each expert in turn. Where memory is short, only a few are loaded at a time.
  void ForEachExpert(const std::function<void(const LoadedExpert&)>& visit) const;

 private:
  const LayerWeights& weights_;
  const Runtime& runtime_;
  Tensor allowed_;  // MoeBatch::table_slots, in the block of a batch
};

}  // namespace winnow
