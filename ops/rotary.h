// Rotary positions, with the norm of queries and keys that comes before them.
#pragma once

#include "ops/runtime.h"

namespace winnow {

// The cosines and sines of each token's rotary angles. Both are contiguous [tokens, head_dim / 2].
struct Rotary {
  Tensor cos;
  Tensor sin;
};

// Returns the cosines and sines for `positions` [tokens] and `frequencies`, float32 [pairs] on the
// same device. They are computed in float32, multiplied by `scale` and rounded to `dtype`. After
// them come `unturned` more pairs, which are not rotated.
Rotary RotaryAt(const Tensor& positions, const Tensor& frequencies, double scale,
                at::ScalarType dtype, int64_t unturned = 0);

// Returns `heads` [tokens, heads, size] with the pairs of `rotary` turned. They are the columns
// from `first` on: neighbours if `interleaved`, and otherwise i and i + pairs. It uses plain
// operations.
Tensor Rotated(const Tensor& heads, const Rotary& rotary, int64_t first, bool interleaved);

// A batch's queries, keys and values, side by side as one product gives them.
struct Qkv {
  Tensor joined;  // contiguous [tokens, heads + 2 * kv_heads, head_dim]
  int64_t heads;
  int64_t kv_heads;

  Tensor query() const { return joined.narrow(1, 0, heads); }
  Tensor key() const { return joined.narrow(1, heads, kv_heads); }
  Tensor value() const { return joined.narrow(1, heads + kv_heads, kv_heads); }
  // Returns a view of the tokens [begin, end).
  Qkv Tokens(int64_t begin, int64_t end) const {
    return {joined.slice(0, begin, end), heads, kv_heads};
  }
};

// The RMS norm of each query and key head. The gains are [head_dim], and both are undefined in a
// family without this norm.
struct QkNorm {
  Tensor query;
  Tensor key;
  double epsilon = 0;
};

// Applies `norm` to each query and key head, and then rotates its pairs (i, i + head_dim / 2), all
// in place.
void NormAndRotate(const Qkv& qkv, const QkNorm& norm, const Rotary& rotary,
                   const Runtime& runtime);

}  // namespace winnow
