// From final hidden states to scores, without ever holding all the logits.
#pragma once

#include "cuda/softmax_state.h"
#include "ops/runtime.h"

namespace winnow {

// The logits are scale * hidden * weight'.
struct Head {
  Tensor weight;     // [vocabulary, hidden], placed
  double scale = 1;  // positive
};

// Each is [tokens]: float32, and int64 for the argmax.
struct TokenScores {
  Tensor log_prob;  // of the target
  Tensor entropy;   // minus the mean of log p under the position's own distribution
  Tensor variance;  // of log p under it
  Tensor argmax;

  // For a kernel to write. They start as NaN and -1, so that a row it misses cannot pass.
  static TokenScores Unwritten(int64_t tokens, at::Device device);
  ScoreOutputs pointers() const;
};

// Each is [tokens], float32.
struct TokenDivergences {
  Tensor kl;  // KL(reference || model)
  Tensor jsd;
  Tensor top1;  // 1 where both give the same token the highest logit
};

// hidden [tokens, hidden] to float32 [tokens, vocabulary]. For a few tokens only.
Tensor Logits(const Tensor& hidden, const Head& head, const Runtime& runtime);

// `targets` is int64 [tokens], on the device and within the vocabulary.
TokenScores ScoreTokens(const Tensor& hidden, const Head& head, const Tensor& targets,
                        const Runtime& runtime);

// The forms that ScoreTokens chooses between: log-softmax on a few rows at a time; tiles that are
// reduced while they are in the cache; and cuBLAS tiles with a reduction kernel (CUDA builds only).
TokenScores ScoreTokensPlain(const Tensor& hidden, const Head& head, const Tensor& targets);
TokenScores ScoreTokensCpu(const Tensor& hidden, const Head& head, const Tensor& targets);
TokenScores ScoreTokensCuda(const Tensor& hidden, const Head& head, const Tensor& targets);

// Compares two models with one vocabulary at the same positions, a few rows at a time.
TokenDivergences CompareTokens(const Tensor& reference_hidden, const Head& reference_head,
                               const Tensor& hidden, const Head& head, const Runtime& runtime);

}  // namespace winnow
