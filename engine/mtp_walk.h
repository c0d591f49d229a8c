// Running a model's block for multi-token prediction as vLLM does for a prompt. At each position
// the block takes the model's state and the embedding of the next token, and drafts the token after
// that.
#pragma once

#include "engine/layer_walk.h"

namespace winnow {

// The block's input on some text, which it gets from one walk through the model.
class MtpWalk {
 public:
  // Called with the block's MoE layer, and its input for all the tokens.
  using Visitor =
      std::function<void(const LayerWalk& walk, const LayerWeights& weights, const Tensor& x)>;

  // Runs `model` on the sequences, or on as many of their tokens as fit the memory. `mtp` is from
  // OpenMtp().
  MtpWalk(const Variant& model, const Checkpoint& mtp, std::vector<Tokens> sequences,
          const Runtime& runtime);

  // Returns the number of tokens that are drafted: each sequence's, less one.
  int64_t tokens() const { return input_.size(0); }

  // Runs a variant of the block, and returns the share of its likeliest tokens that are the model's
  // own likeliest. That is how often greedy decoding would accept a first draft. There must be
  // tokens.
  double Run(const Variant& block, const Visitor& visit = {}) const;

 private:
  Runtime runtime_;
  std::vector<Tokens> shifted_;  // the sequences without their first tokens
  Tensor input_;                 // the block's residual stream
  Tensor wanted_;                // int64 [tokens]: the model's likeliest token after each of those
};

}  // namespace winnow
