// Single-threaded reductions over a row of logits. Their sums are float32, so a long row should
// come in pieces of some hundred columns.
#pragma once

#include <cstdint>

#include "cuda/score_divergence.h"

namespace winnow::cpu {

// What makes a logit of a head's product: the bias is added, then the scale and the cap applied.
struct LogitRule {
  const float* bias;  // [vocabulary], or null
  float scale;
  float cap;  // 0 for none
};

// `values` are a row's products in `count` columns from `first_column` on, at least one. Turns them
// into logits, in place, and returns their state. Its sum is a NaN if a logit is not finite.
SoftmaxState ScanLogits(float* values, int64_t count, int64_t first_column, const LogitRule& rule);

// The terms of KL and JSD for `count` logits of each model. The states cover the whole vocabulary.
Divergence SumDivergence(const float* reference_logits, const SoftmaxState& reference_state,
                         const float* logits, const SoftmaxState& state, int64_t count);

}  // namespace winnow::cpu
