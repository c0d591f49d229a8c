// The gated delta rule (arXiv 2412.06464): attention whose memory is a matrix of fixed size.
//
// A head's state S is [key_dim, value_dim]. A token decays it, S *= exp(log_decay), writes to it,
// S += beta k (v - S'k)', and reads S'q. It has two variations. In Kimi's (arXiv 2510.26692) each
// row of S decays at its own rate. In Mamba-2's (arXiv 2405.21060) a token writes S += k v'.
#pragma once

#include "ops/tensor.h"

namespace winnow {

// The delta rule's inputs for some tokens. The tensors are all float32, or all float64.
struct DeltaInputs {
  Tensor query;      // [tokens, heads, key_dim]
  Tensor key;        // [tokens, heads, key_dim]
  Tensor value;      // [tokens, heads, value_dim]
  Tensor log_decay;  // [tokens, heads, 1], or [tokens, heads, key_dim] for a rate in each row
  Tensor beta;       // [tokens, heads]; undefined for Mamba-2's write
};

// Runs the rule over consecutive tokens of one sequence, and updates its `state`
// [heads, key_dim, value_dim] in place. Returns what the tokens read: [tokens, heads, value_dim].
Tensor DeltaRuleAlong(const DeltaInputs& inputs, const Tensor& state);
// Runs the rule for one token of each of several sequences, and updates their `states`
// [tokens, heads, key_dim, value_dim] in place. Returns what the tokens read:
// [tokens, heads, value_dim].
Tensor DeltaRuleStep(const DeltaInputs& inputs, const Tensor& states);

}  // namespace winnow
