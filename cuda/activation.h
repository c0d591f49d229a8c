// How an expert combines its gate and up projections, for both processors.
#pragma once

#include <cmath>

#include "cuda/scalars.h"

namespace winnow::cuda {

struct Activation {
  enum Kind {
    kSilu,         // silu(gate) * up
    kClamped,      // gpt-oss's: gate sigmoid(1.702 gate) * (up + 1)
    kGelu,         // gelu(gate) * up, with the GELU that is approximated by tanh
    kSquaredRelu,  // max(0, up)^2, in an expert that has no gate projection
  };

  Kind kind = kSilu;
  float limit = INFINITY;  // the gate is cut off above this, and up both above it and below -limit

  bool gated() const { return kind != kSquaredRelu; }
};

inline constexpr double kGateSlope = 1.702;

// Applies Activation::limit. A NaN stays a NaN.
WINNOW_HOST_DEVICE void Limit(float limit, float& gate, float& up) {
  if (gate > limit) gate = limit;
  if (up > limit) up = limit;
  if (up < -limit) up = -limit;
}

// Returns the s for which gelu(gate) = gate sigmoid(s gate).
WINNOW_HOST_DEVICE float GeluSlope(float gate) {
  return 1.5957691216F * (1 + 0.044715F * gate * gate);
}

// Returns one neuron's activation, with the rounding to T that LibTorch makes on the way.
template <typename T>
WINNOW_HOST_DEVICE float Activated(Activation activation, float gate, float up) {
  Limit(activation.limit, gate, up);
  switch (activation.kind) {
    case Activation::kSilu:
      return Rounded<T>(gate / (1 + expf(-gate))) * up;
    case Activation::kClamped:
      return gate / (1 + expf(-static_cast<float>(kGateSlope) * gate)) * (up + 1);
    case Activation::kGelu:
      return Rounded<T>(gate / (1 + expf(-GeluSlope(gate) * gate))) * up;
    case Activation::kSquaredRelu:
      return up < 0 ? 0 : up * up;
  }
  return NAN;
}

}  // namespace winnow::cuda
