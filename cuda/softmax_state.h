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

WINNOW_HOST_DEVICE SoftmaxState Merge(const SoftmaxState& a, const SoftmaxState& b) {
  if (a.sum == 0) return b;
  if (b.sum == 0) return a;
  const bool a_leads = a.max > b.max || (a.max == b.max && a.argmax < b.argmax);
  const SoftmaxState high = a_leads ? a : b;
  const SoftmaxState low = a_leads ? b : a;
  const float shift = low.max - high.max;
  const float factor = expf(shift);
  return {
      high.max, high.sum + factor * low.sum, high.first + factor * (low.first + shift * low.sum),
      high.second + factor * (low.second + shift * (2 * low.first + shift * low.sum)), high.argmax};
}

// Where a scoring kernel writes; each array is [tokens].
struct ScoreOutputs {
  float* log_prob;  // of the target
  float* entropy;   // minus the mean of log p under p
  float* variance;  // of log p under p
  int64_t* argmax;
};

// `state` covers the row's whole vocabulary.
WINNOW_HOST_DEVICE void FinishRow(const SoftmaxState& state, float target_logit, int64_t row,
                                  const ScoreOutputs& out) {
  const float log_sum = logf(state.sum);
  const float mean = state.first / state.sum;
  const float variance = state.second / state.sum - mean * mean;
  out.log_prob[row] = (target_logit - state.max) - log_sum;
  out.entropy[row] = log_sum - mean;
  out.variance[row] = variance < 0 ? 0 : variance;
  out.argmax[row] = state.argmax;
}

}  // namespace winnow
