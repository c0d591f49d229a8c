#include "ops/packed_attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include "cuda/reach.h"
#include "ops/autograd.h"
#include "ops/kernel_check.h"
#include "ops/workspace.h"

namespace winnow {
namespace {

constexpr int64_t kWidestFlashHead = 256;

Tensor PackedAttentionPlain(const Qkv& qkv, const std::vector<int64_t>& lengths, double scale) {
  // Where FlashAttention does not apply, a GPU's only kernel that builds no square matrix needs a
  // key head for each query's.
  const bool repeat = qkv.joined.is_cuda() &&
                      (qkv.joined.element_size() > 2 || qkv.joined.size(2) > kWidestFlashHead);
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

// On the CPU's bfloat16 units, for which LibTorch compiles code for each length. So a sequence is
// padded at its end, which none of its own tokens sees. A short one gains too little to be rounded.
Tensor PackedAttentionOnTiles(const Qkv& qkv, const std::vector<int64_t>& lengths, double scale) {
  constexpr int64_t kLengthStep = 64;
  Tensor out = at::empty(qkv.query().sizes(), qkv.joined.options());
  int64_t token = 0;
  for (const int64_t length : lengths) {
    Qkv own = qkv.Tokens(token, token + length);
    if (length >= 2 * kLengthStep) {
      const int64_t padding = (kLengthStep - length % kLengthStep) % kLengthStep;
      own.joined = at::constant_pad_nd(own.joined.to(at::kBFloat16), {0, 0, 0, 0, 0, padding});
    }
    out.narrow(0, token, length)
        .copy_(PackedAttentionPlain(own, {own.joined.size(0)}, scale).narrow(0, 0, length));
    token += length;
  }
  return out;
}

// Windows and sinks, which LibTorch's own operation lacks, for one sequence and one key head.
// `query` is [tokens, group, head_dim], `key` and `value` are [tokens, head_dim], and `sinks` is
// [group, 1] or undefined.
void AttendInBlocks(const Tensor& query, const Tensor& key, const Tensor& value,
                    const Tensor& sinks, const AttentionRule& rule, const Tensor& out) {
  const int64_t length = query.size(0);
  const int64_t seen = rule.window > 0 ? std::min(rule.window, length) : length;
  const int64_t scores_at_once = WindowScoresAtOnce(!query.is_cpu());
  const int64_t step =
      std::clamp<int64_t>(scores_at_once / (query.size(1) * seen), 1, query.is_cpu() ? 64 : 1'024);
  const Tensor positions = at::arange(length, query.options().dtype(at::kLong));
  for (int64_t begin = 0; begin < length; begin += step) {
    const int64_t end = std::min(begin + step, length);
    const int64_t first = cuda::FirstSeen(begin, rule.window, 0);
    const Tensor ages =
        positions.slice(0, begin, end).view({-1, 1, 1}) - positions.slice(0, first, end);
    Tensor scores = (query.slice(0, begin, end) * rule.scale).matmul(key.slice(0, first, end).t());
    scores.masked_fill_((ages < 0).logical_or_(ages >= seen), -INFINITY);
    out.slice(0, begin, end)
        .copy_(SoftmaxWithSinks(scores, sinks).matmul(value.slice(0, first, end)));
  }
}

Tensor WindowedAttentionPlain(const Qkv& qkv, const std::vector<int64_t>& lengths,
                              const AttentionRule& rule) {
  const int64_t group = qkv.heads / qkv.kv_heads;
  Tensor out = at::empty(qkv.query().sizes(), qkv.joined.options());
  int64_t token = 0;
  for (const int64_t length : lengths) {
    const auto part = [&](const Tensor& heads, int64_t first, int64_t count) {
      return heads.narrow(0, token, length).narrow(1, first, count);
    };
    const auto wide = [](const Tensor& x) {
      return x.to(AccumulationType(x.scalar_type())).contiguous();
    };
    for (int64_t head = 0; head < qkv.kv_heads; ++head) {
      AttendInBlocks(wide(part(qkv.query(), head * group, group)),
                     wide(part(qkv.key(), head, 1).squeeze(1)),
                     wide(part(qkv.value(), head, 1).squeeze(1)),
                     rule.sinks.defined() ? rule.sinks.view({-1, group, 1})[head] : Tensor(), rule,
                     part(out, head * group, group));
    }
    token += length;
  }
  return out;
}

// Each chunk is a sequence of its own.
Packing InChunks(const Packing& packing, int64_t chunk) {
  std::vector<int64_t> lengths;
  for (const int64_t length : packing.lengths) {
    for (int64_t left = length; left > 0; left -= chunk) lengths.push_back(std::min(left, chunk));
  }
  return Packing::Of(std::move(lengths), packing.starts.device());
}

// LibTorch's FlashAttention takes sequences of any lengths in one launch.
bool HasFlashAttention(const Runtime& runtime) {
  return runtime.device.is_cuda() && at::elementSize(runtime.dtype) == 2;
}

// With `extras`, each sequence is a token shorter than the one before.
Problem AttentionProblem(ProblemInputs& inputs, bool windowed) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Qkv qkv{inputs.Values({shape.tokens, shape.heads + 2 * shape.kv_heads, shape.head_dim}, 2),
                shape.heads, shape.kv_heads};
  constexpr int64_t kWindow = 128;
  std::vector<int64_t> lengths;
  int64_t pairs = 0;
  for (int64_t left = shape.tokens; left > 0; left -= lengths.back()) {
    const int64_t shorter = shape.extras ? std::ssize(lengths) : 0;
    lengths.push_back(std::clamp<int64_t>(shape.positions - shorter, 1, left));
    const int64_t unseen = windowed ? std::max<int64_t>(0, lengths.back() - kWindow) : 0;
    pairs += (lengths.back() * (lengths.back() + 1) - unseen * (unseen + 1)) / 2;
  }
  const Packing packing = Packing::Of(lengths, runtime.device);
  AttentionRule rule{1 / std::sqrt(static_cast<double>(shape.head_dim))};
  if (windowed) rule = {rule.scale, kWindow, 0, inputs.Values({shape.heads}, 3).to(at::kFloat)};
  return {
      .run = [=]() -> Problem::Results { return {PackedAttention(qkv, packing, rule, runtime)}; },
      .flops = 4.0 * static_cast<double>(pairs * shape.heads * shape.head_dim),
      .rounds_midway = true};
}

std::vector<KernelShape> PackedAttentionShapes(const Runtime& /*runtime*/) {
  return {{.tokens = 3, .positions = 1, .head_dim = 24},
          {.tokens = 262, .positions = 131, .head_dim = 128}};
}

bool HasTunedForm(const Runtime& runtime) {
  return HasFlashAttention(runtime) || runtime.products == CpuProducts::kBfloat16Tiles;
}

KernelCheck packed_attention({"packed-attention", HasTunedForm,
                              [](ProblemInputs& inputs) { return AttentionProblem(inputs, false); },
                              PackedAttentionShapes, Used::kInPasses});
KernelCheck window_attention({"window-attention", HasFlashAttention,
                              [](ProblemInputs& inputs) { return AttentionProblem(inputs, true); },
                              PackedAttentionShapes, Used::kInPasses});

}  // namespace

Packing Packing::Of(std::vector<int64_t> lengths, at::Device device) {
  std::vector<int64_t> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  return {std::move(lengths), Indices(starts).to(at::kInt).to(device)};
}

Tensor PackedAttention(const Qkv& qkv, const Packing& packing, const AttentionRule& rule,
                       const Runtime& runtime) {
  const int64_t longest = *std::max_element(packing.lengths.begin(), packing.lengths.end());
  if (rule.chunk > 0 && longest > rule.chunk) {
    return PackedAttention(qkv, InChunks(packing, rule.chunk), rule, runtime);
  }
  const bool windowed = rule.window > 0 || rule.sinks.defined();
  const int64_t head_dim = qkv.joined.size(2);
  if (Tracked(qkv.joined, rule.sinks) || head_dim % 8 != 0 || head_dim > kWidestFlashHead ||
      !(windowed ? window_attention : packed_attention).Allows(runtime)) {
    return windowed ? WindowedAttentionPlain(qkv, packing.lengths, rule)
                    : PackedAttentionPlain(qkv, packing.lengths, rule.scale);
  }
  if (runtime.cpu_kernels()) return PackedAttentionOnTiles(qkv, packing.lengths, rule.scale);
  std::optional<int64_t> before;
  if (rule.window > 0) before = rule.window - 1;
  const auto results = at::_flash_attention_forward(
      qkv.query(), qkv.key(), qkv.value(), packing.starts, packing.starts, longest, longest,
      /*dropout_p=*/0, /*is_causal=*/true, /*return_debug_mask=*/false, rule.scale, before);
  Tensor mixed = std::get<0>(results).contiguous();
  if (!rule.sinks.defined()) return mixed;
  const Tensor log_sums = std::get<1>(results).view({qkv.heads, mixed.size(0)}).t();
  return mixed.mul_((log_sums - rule.sinks).sigmoid_().unsqueeze(2));
}

}  // namespace winnow
