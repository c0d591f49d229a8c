// Gated feed-forward experts, and running each on the tokens that chose it.
#pragma once

#include <functional>
#include <vector>

#include "cuda/activation.h"
#include "ops/expert.h"
#include "ops/routing.h"

namespace winnow {

class ProblemInputs;

using cuda::Activation;

// Returns the gated activation of the `gate` and `up` projections, such as silu(gate) * up. It uses
// plain operations, which autograd can follow. `gate` is undefined if the activation has none.
Tensor Activate(const Tensor& gate, const Tensor& up, Activation activation);

// Experts that are loaded for a runtime. For the GPU's kernels their weights are stacked in the
// tensors below, and `each` holds views of those. Otherwise the stacks are undefined.
struct ExpertBank {
  std::vector<Expert> each;
  Tensor gate_up;  // contiguous [experts, 2 * width, hidden]: the gate's rows, if any, then up's
  Tensor down;     // contiguous [experts, hidden, width]
  Tensor gate_up_bias;  // [experts, 2 * width], or undefined
  Tensor down_bias;     // [experts, hidden], or undefined
  Activation activation;
  bool tracked = false;  // whether its tensors require gradients; it then has no stacks
};

// Returns the first `size` columns of `x`, which are what experts of that size read. See Router for
// what the other columns hold.
inline Tensor ExpertInput(const Tensor& x, int64_t size) {
  return x.size(1) == size ? x : x.narrow(1, 0, size).contiguous();
}

// Loads the experts stored(0) to stored(count - 1) for the runtime. It asks for one at a time, so
// that only one need be in the host's memory.
ExpertBank LoadExperts(int64_t count, const std::function<Expert(int64_t)>& stored,
                       Activation activation, const Runtime& runtime);

// Returns [tokens, width]: the activations of one expert's neurons on the ExpertInput() of `input`,
// which are the input of its down projection.
Tensor Activations(const Tensor& input, const ExpertBank& bank, int64_t expert,
                   const Runtime& runtime);
// Returns [tokens, hidden]: the ungated output of one of the bank's experts on `x`
// [tokens, hidden].
Tensor RunExpert(const Tensor& x, const ExpertBank& bank, int64_t expert, const Runtime& runtime);

// Runs each expert on the tokens of `x` [tokens, hidden] that chose it. Returns the ungated output
// of every choice, in the routing's rows: [tokens * k, hidden].
Tensor RunExperts(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                  const Runtime& runtime);

// Whether RunExperts() reads the routing on the host when it has this many rows.
bool ExpertsWaitForHost(int64_t rows, const ExpertBank& bank, const Runtime& runtime);

// Returns `count` random loaded experts of the inputs' shape, for checking and timing kernels. If
// the shape has `extras`, they have biases and gpt-oss's clamped activation.
ExpertBank RandomExperts(int64_t count, ProblemInputs& inputs);

}  // namespace winnow
