// The arithmetic of an online softmax, shared by the CUDA and the CPU scoring kernels.
#pragma once

#include <cmath>
#include <cstdint>

#include "cuda/scalars.h"

namespace winnow {

// Sums over some of a row's logits z, with d = z - max. It is trivial, to live in shared memory.
struct SoftmaxState {
  float max;
  float sum;       // of e^d; 0 when no logit has been seen
  float first;     // of d e^d
  float second;    // of d^2 e^d
  int32_t argmax;  // the lowest column that holds the maximum
};

WINNOW_HOST_DEVICE SoftmaxState EmptyState() { return {0, 0, 0, 0, 0}; }

// Returns `state` with d measured from a higher `max`. `factor` must be e^(state.max - max).
WINNOW_HOST_DEVICE SoftmaxState Rebased(const SoftmaxState& state, float max, float factor) {
  const float shift = state.max - max;
  return {max, factor * state.sum, factor * (state.first + shift * state.sum),
          factor * (state.second + shift * (2 * state.first + shift * state.sum)), state.argmax};
}

// Returns the state of the union of two disjoint sets of logits.
WINNOW_HOST_DEVICE SoftmaxState MergeStates(const SoftmaxState& a, const SoftmaxState& b) {
  if (a.sum == 0) return b;
  if (b.sum == 0) return a;
  const bool a_leads = a.max > b.max || (a.max == b.max && a.argmax < b.argmax);
  const SoftmaxState high = a_leads ? a : b;
  const SoftmaxState low = a_leads ? b : a;
  const SoftmaxState rest = Rebased(low, high.max, expf(low.max - high.max));
  return {high.max, high.sum + rest.sum, high.first + rest.first, high.second + rest.second,
          high.argmax};
}

// Where a scoring kernel writes; each array is [tokens].
struct ScoreOutputs {
  float* log_prob;  // of the target
  float* entropy;   // minus the mean of log p under p
  float* variance;  // of log p under p
  int64_t* argmax;
};

// What is kept of a row's logits.
struct ScannedRow {
  SoftmaxState state;
  float target_logit;
};

// Returns the target's log-probability. `scanned` must cover the whole vocabulary.
WINNOW_HOST_DEVICE float TargetLogProb(const ScannedRow& scanned) {
  return (scanned.target_logit - scanned.state.max) - logf(scanned.state.sum);
}

// Writes all scores of token `row`. `scanned` must cover the whole vocabulary.
WINNOW_HOST_DEVICE void FinishRow(const ScannedRow& scanned, int64_t row, const ScoreOutputs& out) {
  const SoftmaxState& state = scanned.state;
  const float mean = state.first / state.sum;
  const float variance = state.second / state.sum - mean * mean;
  out.log_prob[row] = TargetLogProb(scanned);
  out.entropy[row] = logf(state.sum) - mean;
  out.variance[row] = variance < 0 ? 0 : variance;
  out.argmax[row] = state.argmax;
}

}  // namespace winnow
