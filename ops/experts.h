// Gated feed-forward experts, and running each on the tokens that chose it.
#pragma once

#include <span>

#include "ops/runtime.h"

namespace winnow {

// f(x) = down (silu(gate x) * (up x)). A dense layer's feed-forward block is one too.
struct Expert {
  Tensor gate;  // [width, hidden]
  Tensor up;    // [width, hidden]
  Tensor down;  // [hidden, width]
};

// silu(gate x) * (up x) for x [tokens, hidden], giving [tokens, width].
Tensor Activations(const Tensor& x, const Expert& expert, const Runtime& runtime);

struct Routing {
  Tensor logits;    // float32 [tokens, slots]
  Tensor selected;  // int64 [tokens, k]
  Tensor gates;     // float32 [tokens, k]
};

// The top k of a softmax over x * router', scaled to sum to 1 if `renormalize`. `router` is placed.
Routing Route(const Tensor& x, const Tensor& router, int64_t k, bool renormalize,
              const Runtime& runtime);

// The ungated output of each token's choices, in the order of their experts.
struct ExpertOutputs {
  Tensor sorted;  // [tokens * k, hidden]
  Tensor rows;    // [tokens, k]: the row of `sorted` that holds each choice
};

// x [tokens, hidden]; `choices` [tokens, k] indexes `experts`, which are placed.
ExpertOutputs RunExperts(const Tensor& x, const Tensor& choices, std::span<const Expert> experts,
                         const Runtime& runtime);

// The sum of each token's outputs weighted by `gates` [tokens, k], in a fixed order.
Tensor CombineExperts(const ExpertOutputs& outputs, const Tensor& gates);

}  // namespace winnow
