// The attention heads and their rotary positions. All layers share them, unless
// Family::per_layer is set.
#pragma once

#include "checkpoint/family/family.h"
#include "checkpoint/family/rope.h"

namespace winnow {

// The numbers and sizes of a model's attention heads, and their rotary positions.
struct AttentionConfig {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;    // the size of a head; in latent attention, of its rotary part alone
  int plain_dim = 0;   // in latent attention, the size of a head's part without rotary positions
  bool rotary = true;  // if false, `rope` has no frequencies
  Rope rope;
  // int64 [head_dim]: the permutation of a head's dimensions that puts each rotary pair at (i, i +
  // head_dim / 2), with the rotated pairs first. Undefined if they are in that order already.
  Tensor pair_order;
};

// Reads the attention settings from `json`, the decoder's config with the family's defaults filled
// in. Throws an InputError for a bad value.
AttentionConfig ReadAttention(const Json& json, const AttentionFamily& family, int hidden);

}  // namespace winnow
