// Attention and what feeds it. Keys and values may have fewer heads than queries.
#pragma once

#include <span>

#include "ops/tensor.h"

namespace winnow {

// Normalises the last dimension in float32, rounds to x's type, and multiplies by `gain`.
Tensor RmsNorm(const Tensor& x, const Tensor& gain, double epsilon);

struct Rotary {
  Tensor cos;  // [tokens, 1, head_dim]
  Tensor sin;  // the same, with its first half negated
};
// `positions` is [tokens]. The angles are computed in float32 and rounded to `dtype`.
Rotary RotaryAt(const Tensor& positions, int64_t head_dim, double theta, at::ScalarType dtype);
// Turns each pair (i, i + head_dim / 2) of x [tokens, heads, head_dim].
Tensor Rotate(const Tensor& x, const Rotary& rotary);

// Causal attention within each of the sequences that are packed one after another.
// query [tokens, heads, head_dim]; key, value [tokens, kv_heads, head_dim]; returns query's shape.
Tensor PackedAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                       std::span<const int64_t> lengths, double scale);

// One new token per row attends to that row's cached positions where `visible` is set.
// query [rows, heads, head_dim]; keys, values [rows, kv_heads, positions, head_dim], all finite;
// visible [rows, positions]; returns query's shape.
Tensor CachedAttention(const Tensor& query, const Tensor& keys, const Tensor& values,
                       const Tensor& visible, double scale);

}  // namespace winnow
