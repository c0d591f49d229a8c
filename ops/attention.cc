#include "ops/attention.h"

#include <ATen/ops/pow.h>
#include <ATen/ops/scaled_dot_product_attention.h>

namespace winnow {

Tensor RmsNorm(const Tensor& x, const Tensor& gain, double epsilon) {
  const Tensor wide = x.to(at::kFloat);
  const Tensor inverse = wide.square().mean(-1, /*keepdim=*/true).add_(epsilon).rsqrt_();
  return (wide * inverse).to(x.scalar_type()).mul_(gain);
}

Rotary RotaryAt(const Tensor& positions, int64_t head_dim, double theta, at::ScalarType dtype) {
  // On the CPU for every device, as in transformers: a last-bit difference grows with the position.
  const Tensor frequencies =
      at::pow(theta, at::arange(0, head_dim, 2, at::kFloat) / head_dim).reciprocal();
  const Tensor angles =
      positions.to(at::kFloat).view({-1, 1, 1}) * frequencies.to(positions.device());
  const Tensor cos = angles.cos().to(dtype);
  const Tensor sin = angles.sin().to(dtype);
  return {at::cat({cos, cos}, -1), at::cat({-sin, sin}, -1)};
}

Tensor Rotate(const Tensor& x, const Rotary& rotary) {
  const std::vector<Tensor> halves = x.chunk(2, -1);
  return at::cat({halves[1], halves[0]}, -1).mul_(rotary.sin).add_(x * rotary.cos);
}

Tensor PackedAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                       std::span<const int64_t> lengths, double scale) {
  // With the heads repeated, every device and type has a kernel that builds no square matrix.
  const int64_t repeats = query.size(1) / key.size(1);
  const Tensor keys = key.repeat_interleave(repeats, 1);
  const Tensor values = value.repeat_interleave(repeats, 1);
  Tensor out = at::empty(query.sizes(), query.options());
  int64_t token = 0;
  for (size_t first = 0, end = 0; first < lengths.size(); first = end) {
    // Neighbours of one length go in one call.
    while (end < lengths.size() && lengths[end] == lengths[first]) ++end;
    const auto sequences = static_cast<int64_t>(end - first);
    const auto batched = [&](const Tensor& packed) {
      return packed.narrow(0, token, sequences * lengths[first])
          .unflatten(0, {sequences, lengths[first]})
          .transpose(1, 2);
    };
    batched(out).copy_(at::scaled_dot_product_attention(
        batched(query), batched(keys), batched(values), {}, 0, /*is_causal=*/true, scale));
    token += sequences * lengths[first];
  }
  return out;
}

Tensor CachedAttention(const Tensor& query, const Tensor& keys, const Tensor& values,
                       const Tensor& visible, double scale) {
  // The query heads that share a key head pose as that head's positions, so the cache is not
  // copied.
  const Tensor grouped = query.unflatten(1, {keys.size(1), -1});
  const Tensor mask = visible.unsqueeze(1).unsqueeze(1);
  return at::scaled_dot_product_attention(grouped, keys, values, mask, 0, /*is_causal=*/false,
                                          scale)
      .reshape(query.sizes());
}

}  // namespace winnow
