// Choosing each token's experts, and sorting the choices by expert.
#pragma once

#include "ops/runtime.h"

namespace winnow {

// Several slots may lead to one expert.
struct Router {
  Tensor weight;        // [slots, hidden], from PlaceRouter()
  Tensor slot_experts;  // int64 [slots], each below `experts`
  int64_t experts = 0;
  int64_t k = 0;
  bool renormalize = true;  // scale a token's gates to sum to 1
};

// A row is a place in the order of all choices by expert, then token, then rank. All is contiguous.
struct Routing {
  Tensor selected;  // int64 [tokens, k]: slots, best first; a tie goes to the lower slot
  Tensor gates;     // float32 [tokens, k]: their shares of the softmax over all slots
  Tensor rows;      // int64 [tokens, k]: each choice's row
  Tensor sources;   // int64 [tokens * k]: each row's token
  Tensor ends;      // int32 [experts]: where each expert's rows end
};

Tensor PlaceRouter(const Tensor& weight, const Runtime& runtime);
// [tokens, slots]: float64 when the arithmetic is float32, and otherwise in the arithmetic's type.
Tensor RouterLogits(const Tensor& x, const Router& router, const Runtime& runtime);

// Chooses by the logits as they are, and takes the softmax of them rounded to float32. Logits that
// are not finite still give k distinct slots.
Routing Route(const Tensor& logits, const Router& router, const Runtime& runtime);

// For kernels' problems: every expert is equally likely, and is its own slot.
Routing RandomRouting(int64_t tokens, int64_t experts, int64_t k, at::Device device);

}  // namespace winnow
