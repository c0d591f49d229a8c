// From final hidden states to scores, without ever holding all the logits.
#pragma once

#include "cuda/score_divergence.h"
#include "ops/runtime.h"

namespace winnow {

// A model's output head. With z = scale * (hidden * weight' + bias), the logits are cap * tanh(z /
// cap), or z itself if there is no cap.
struct Head {
  Tensor weight;     // [vocabulary, hidden], loaded
  double scale = 1;  // positive
  Tensor bias;       // [vocabulary], on the runtime's device and in its type; or undefined
  double cap = 0;    // 0 for none
};

// What a model predicts at each position. Each tensor is [tokens]. The argmax is int64, and the
// other three are float32, or float64 if the hidden states are. A NaN among a row's logits makes
// all three NaN, and an infinity makes at least the entropy NaN.
struct TokenScores {
  Tensor log_prob;  // of the target
  Tensor entropy;   // minus the mean of log p under the position's own distribution
  Tensor variance;  // of log p under that distribution
  Tensor argmax;    // the likeliest token; a tie goes to the lowest id

  // Returns scores for a kernel to fill, one for each row of `hidden`. They start as NaN and -1, so
  // that a row that the kernel misses cannot pass a check.
  static TokenScores Unwritten(const Tensor& hidden);
  // Returns raw pointers to the tensors, for a kernel. The scores must be float32.
  ScoreOutputs pointers() const;
};

// How a model's predictions differ from a reference's at each position. Each tensor is [tokens], in
// the type of the scores. KL and JSD are exactly 0 between equal logits, and NaN where either model
// has a logit that is not finite.
struct TokenComparison {
  TokenScores scores;         // the model's
  Tensor reference_log_prob;  // of the target
  Tensor kl;                  // KL(reference || model)
  Tensor jsd;
  Tensor top1;  // 1 where both have the same argmax, and 0 elsewhere

  // Returns a comparison for a kernel to fill, which starts as TokenScores::Unwritten() does.
  static TokenComparison Unwritten(const Tensor& hidden);
  // Returns raw pointers to the tensors, for a kernel. The scores must be float32.
  CompareOutputs pointers() const;
};

// Returns the logits [tokens, vocabulary] for `hidden` [tokens, hidden], in the type of the scores.
// It holds them all at once, so use it for a few tokens only.
Tensor Logits(const Tensor& hidden, const Head& head, const Runtime& runtime);

// Scores each position's target from the final states `hidden` [tokens, hidden]. `targets` is int64
// [tokens], on the device and within the vocabulary.
TokenScores ScoreTokens(const Tensor& hidden, const Head& head, const Tensor& targets,
                        const Runtime& runtime);

// Scores a model and compares it with a reference at the same positions, multiplying by each head
// once. The two share a vocabulary, and may differ in all else.
TokenComparison CompareTokens(const Tensor& reference_hidden, const Head& reference_head,
                              const Tensor& hidden, const Head& head, const Tensor& targets,
                              const Runtime& runtime);

// The plain form of ScoreTokens(), which takes a log-softmax of a few rows at a time.
TokenScores ScoreTokensPlain(const Tensor& hidden, const Head& head, const Tensor& targets);
// The plain form of CompareTokens(), which takes log-softmaxes of a few rows at a time.
TokenComparison CompareTokensPlain(const Tensor& reference_hidden, const Head& reference_head,
                                   const Tensor& hidden, const Head& head, const Tensor& targets);

// What ScoreTokens() falls back on when its tuned form may not run. On a GPU that has the fused
// kernel, this is the unfused, tiled form of ops/gpu/score.h. Anywhere else it is the plain form.
TokenScores ScoreTokensTiled(const Tensor& hidden, const Head& head, const Tensor& targets,
                             const Runtime& runtime);
// What CompareTokens() falls back on, likewise.
TokenComparison CompareTokensTiled(const Tensor& reference_hidden, const Head& reference_head,
                                   const Tensor& hidden, const Head& head, const Tensor& targets,
                                   const Runtime& runtime);

// The CPU's tuned form of ScoreTokens(). Its logits are float32, whatever the states' type. A row's
// results depend on neither the threads nor the other rows.
TokenScores ScoreTokensCpu(const Tensor& hidden, const Head& head, const Tensor& targets,
                           const Runtime& runtime);
// The CPU's tuned form of CompareTokens(), with the same guarantees as ScoreTokensCpu().
TokenComparison CompareTokensCpu(const Tensor& reference_hidden, const Head& reference_head,
                                 const Tensor& hidden, const Head& head, const Tensor& targets,
                                 const Runtime& runtime);

}  // namespace winnow
