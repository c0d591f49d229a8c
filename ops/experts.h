// Gated feed-forward experts, and running each on the tokens that chose it.
#pragma once

#include <functional>
#include <vector>

#include "ops/routing.h"

namespace winnow {

class ProblemInputs;

// f(x) = down (silu(gate x) * (up x)). A dense layer's feed-forward block is one too.
struct Expert {
  Tensor gate;  // [width, hidden]
  Tensor up;    // [width, hidden]
  Tensor down;  // [hidden, width]
};

// A layer's placed experts. For the GPU's kernels they are views of two stacks, which are
// otherwise undefined.
struct ExpertBank {
  std::vector<Expert> each;
  Tensor gate_up;  // contiguous [experts, 2 * width, hidden]: the gate's rows, then up's
  Tensor down;     // contiguous [experts, hidden, width]
};

// Asks for one expert at a time, so that no more need be on the host.
ExpertBank PlaceExperts(int64_t count, const std::function<Expert(int64_t)>& stored,
                        const Runtime& runtime);

// silu(gate x) * (up x) for x [tokens, hidden] and one of the bank's experts: [tokens, width].
Tensor Activations(const Tensor& x, const ExpertBank& bank, int64_t expert, const Runtime& runtime);

// The ungated output of every choice, in the routing's rows: [tokens * k, hidden].
Tensor RunExperts(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                  const Runtime& runtime);

// Whether RunExperts() reads the routing on the host when it has this many rows.
bool ExpertsWaitForHost(int64_t rows, const ExpertBank& bank, const Runtime& runtime);

// For kernels' problems: placed experts of the inputs' shape.
ExpertBank RandomExperts(int64_t count, ProblemInputs& inputs);

}  // namespace winnow
