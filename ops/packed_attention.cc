#include "ops/packed_attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include "ops/kernel_check.h"

namespace winnow {
namespace {

Tensor PackedAttentionPlain(const Qkv& qkv, const std::vector<int64_t>& lengths, double scale) {
  // A GPU's only kernel for float32 that builds no square matrix needs a key head for each query's.
  const bool repeat = qkv.joined.is_cuda() && qkv.joined.element_size() > 2;
  const auto heads = [&](const Tensor& x) {
    return repeat ? x.repeat_interleave(qkv.heads / qkv.kv_heads, 1) : x;
  };
  const Tensor keys = heads(qkv.key());
  const Tensor values = heads(qkv.value());
  std::vector<Tensor> parts;
  int64_t token = 0;
  for (size_t first = 0, end = 0; first < lengths.size(); first = end) {
    // Neighbours of one length go in one call, except where that would square them all at once.
    const size_t last = qkv.joined.scalar_type() == at::kDouble ? first + 1 : lengths.size();
    while (end < last && lengths[end] == lengths[first]) ++end;
    const auto sequences = static_cast<int64_t>(end - first);
    const auto batched = [&](const Tensor& packed) {
      return packed.narrow(0, token, sequences * lengths[first])
          .unflatten(0, {sequences, lengths[first]})
          .transpose(1, 2);
    };
    const Tensor mixed = at::scaled_dot_product_attention(
        batched(qkv.query()), batched(keys), batched(values), {}, 0, /*is_causal=*/true, scale,
        /*enable_gqa=*/keys.size(1) < qkv.heads);
    parts.push_back(mixed.transpose(1, 2).flatten(0, 1));
    token += sequences * lengths[first];
  }
  return parts.size() == 1 ? parts[0].contiguous() : at::cat(parts);
}

// LibTorch's FlashAttention takes sequences of any lengths in one launch.
bool HasFlashAttention(const Runtime& runtime) {
  return runtime.device.is_cuda() && at::elementSize(runtime.dtype) == 2;
}

// With `extras`, each sequence is a token shorter than the one before.
Problem PackedAttentionProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Qkv qkv{inputs.Values({shape.tokens, shape.heads + 2 * shape.kv_heads, shape.head_dim}, 2),
                shape.heads, shape.kv_heads};
  std::vector<int64_t> lengths;
  int64_t pairs = 0;
  for (int64_t left = shape.tokens; left > 0; left -= lengths.back()) {
    const int64_t shorter = shape.extras ? std::ssize(lengths) : 0;
    lengths.push_back(std::clamp<int64_t>(shape.positions - shorter, 1, left));
    pairs += lengths.back() * (lengths.back() + 1) / 2;
  }
  const Packing packing = Packing::Of(lengths, runtime.device);
  const double scale = 1 / std::sqrt(static_cast<double>(shape.head_dim));
  return {[=]() -> Problem::Results { return {PackedAttention(qkv, packing, scale, runtime)}; },
          4.0 * static_cast<double>(pairs * shape.heads * shape.head_dim)};
}

std::vector<KernelShape> CheckedShapes(const Runtime& /*runtime*/) {
  return {{.tokens = 3, .positions = 1, .head_dim = 24},
          {.tokens = 262, .positions = 131, .head_dim = 128}};
}

KernelCheck packed_attention({"packed-attention", HasFlashAttention, PackedAttentionProblem,
                              CheckedShapes, Used::kInPasses});

}  // namespace

Packing Packing::Of(std::vector<int64_t> lengths, at::Device device) {
  std::vector<int64_t> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  return {std::move(lengths), Indices(starts).to(at::kInt).to(device)};
}

Tensor PackedAttention(const Qkv& qkv, const Packing& packing, double scale,
                       const Runtime& runtime) {
  const int64_t head_dim = qkv.joined.size(2);
  if (head_dim % 8 != 0 || head_dim > 256 || !packed_attention.Allows(runtime)) {
    return PackedAttentionPlain(qkv, packing.lengths, scale);
  }
  const int64_t longest = *std::max_element(packing.lengths.begin(), packing.lengths.end());
  return std::get<0>(at::_flash_attention_forward(qkv.query(), qkv.key(), qkv.value(),
                                                  packing.starts, packing.starts, longest, longest,
                                                  /*dropout_p=*/0, /*is_causal=*/true,
                                                  /*return_debug_mask=*/false, scale))
      .contiguous();
}

}  // namespace winnow
