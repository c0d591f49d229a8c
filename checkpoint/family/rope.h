// Rotary positions as a config describes them, with the scalings that stretch a context.
#pragma once

#include "io/json.h"
#include "ops/rotary.h"

namespace winnow {

// The frequencies and scales of a model's rotary positions.
struct Rope {
  Tensor frequencies;            // float32 [pairs], on the CPU: each pair's angle per position
  double scale = 1;              // multiplies the cosines and sines
  double latent_sharpening = 1;  // multiplies the scores of latent attention

  // Returns the cosines and sines of the pairs that turn, for int64 `positions` [tokens].
  Rotary At(const Tensor& positions, at::ScalarType dtype) const {
    return RotaryAt(positions, frequencies.to(positions.device()), scale, dtype);
  }
};

// Reads rope_theta and rope_scaling, or the newer rope_parameters. It supports the scalings linear,
// llama3 and yarn, and throws an InputError that names any other. If `partial` is true,
// partial_rotary_factor or rotary_dim may leave the end of each head unrotated, and the type may
// be "proportional".
Rope ReadRope(const Json& config, int head_dim, bool partial = false);

}  // namespace winnow
