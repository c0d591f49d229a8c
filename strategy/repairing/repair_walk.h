// Narrowing and repairing a plan's layers. This file does what all such work shares:
// running the two residual streams, checking on held-out tokens, resuming, and dividing the
// work among ranks.
#pragma once

#include "strategy/planning.h"
#include "strategy/repairing/treatment.h"

namespace winnow {

// Returns the bytes that the walk through the layers holds for each token.
int64_t RepairBytesPerToken(const ModelConfig& config);

// An estimate of a repair's work and memory, for a plan that leaves `experts` experts in a layer
// and a walk that wants `tokens` tokens.
struct RepairCost {
  RepairCost(const Treatment& treatment, const ModelConfig& config, int64_t experts, int64_t tokens,
             const Runtime& runtime);

  int64_t tokens_that_fit;  // about how many of the tokens it uses in the runtime's memory
  RepairWork layer;         // the work in one layer, on that many tokens
  // The next three are bytes, and leave out the memory of the program itself.
  int64_t least_streams;  // the residual streams of the fewest tokens that it can use
  int64_t least;          // the least that the whole repair can run in
  int64_t full;           // with all the tokens, and all the memory that the repair can use
};

// Returns the treated plan, which has the same shapes. Its provenance records what was done, under
// the repair's name. A layer stays as it was unless its new weights, once rounded, do better on
// held-out tokens; narrowing always stands. With several ranks, only rank 0's `plan` is read and
// only its result is valid.
Plan Repaired(const Plan& plan, const Treatment& treatment, uint64_t seed,
              const PlanInputs& inputs);

}  // namespace winnow
