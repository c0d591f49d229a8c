#pragma once

#include <array>

#include "ops/tensor.h"

namespace winnow {

// The weights of one expert, which computes f(x) = down (activation(gate x) * up x). A dense
// layer's feed-forward block is stored as an Expert too. `hidden` is MoeShape::hidden.
struct Expert {
  Tensor gate;  // [width, hidden]; undefined in Nemotron, where f(x) = down activation(up x)
  Tensor up;    // [width, hidden]
  Tensor down;  // [hidden, width]
  // Each bias has an entry for each row of its matrix. Either every matrix has one, or none has.
  Tensor gate_bias;
  Tensor up_bias;
  Tensor down_bias;
};

// Names one tensor of an Expert, so that a loop over kExpertParts can treat them all alike.
struct ExpertPart {
  Tensor Expert::*tensor;
  const char* name;
  int neuron_axis;  // the axis with an entry for each neuron, or -1 if it has none
};
// All six tensors of an Expert.
inline constexpr std::array<ExpertPart, 6> kExpertParts = {{{&Expert::gate, "gate", 0},
                                                            {&Expert::up, "up", 0},
                                                            {&Expert::down, "down", 1},
                                                            {&Expert::gate_bias, "gate_bias", 0},
                                                            {&Expert::up_bias, "up_bias", 0},
                                                            {&Expert::down_bias, "down_bias", -1}}};

// Returns an expert that shares no memory with this one.
inline Expert Cloned(Expert expert) {
  for (const ExpertPart& part : kExpertParts) {
    if (Tensor& tensor = expert.*part.tensor; tensor.defined()) tensor = tensor.clone();
  }
  return expert;
}

}  // namespace winnow
