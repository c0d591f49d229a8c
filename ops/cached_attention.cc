#include "ops/cached_attention.h"

#include <cmath>

#include <ATen/ops/scaled_dot_product_attention.h>

#include "ops/cpu/rows.h"
#include "ops/gpu/forms.h"
#include "ops/host_elements.h"
#include "ops/kernel_check.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

Tensor CachedAttentionPlain(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                            double scale) {
  const int64_t longest = places.positions.max().item<int64_t>() + 1;
  const Tensor visible =
      at::arange(longest, places.positions.options()) <= places.positions.view({-1, 1, 1, 1});
  // Attention multiplies even a masked value by its weight of 0.
  const auto used = [&](const Tensor& entries) {
    return entries.narrow(2, 0, longest)
        .index_select(0, places.rows)
        .masked_fill_(visible.logical_not().transpose(2, 3), 0);
  };
  // The query heads that share a key head pose as that head's positions.
  const Tensor grouped = qkv.query().unflatten(1, {qkv.kv_heads, -1}).contiguous();
  return at::scaled_dot_product_attention(grouped, used(cache.keys), used(cache.values), visible, 0,
                                          /*is_causal=*/false, scale)
      .reshape(qkv.query().sizes());
}

Tensor CachedAttentionCpu(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                          float scale) {
  const int64_t tokens = qkv.joined.size(0);
  const int64_t all_heads = qkv.heads + 2 * qkv.kv_heads;
  const int64_t size = qkv.joined.size(2);
  const int64_t capacity = cache.keys.size(2);
  const int64_t group = qkv.heads / qkv.kv_heads;
  const float* joined = HostElements(qkv.joined, {tokens, all_heads, size});
  const float* keys = HostElements(cache.keys, {cache.keys.size(0), qkv.kv_heads, capacity, size});
  const float* values = HostElements(cache.values, cache.keys.sizes());
  const auto* rows = HostElements<int64_t>(places.rows, {tokens});
  const auto* positions = HostElements<int64_t>(places.positions, {tokens});
  Tensor out = at::empty({tokens, qkv.heads, size}, qkv.joined.options());
  auto* mixed = out.data_ptr<float>();
  ParallelFor(tokens * qkv.kv_heads, [&](int64_t task) {
    const int64_t token = task / qkv.kv_heads;
    const int64_t kv_head = task % qkv.kv_heads;
    const int64_t entry = (rows[token] * qkv.kv_heads + kv_head) * capacity * size;
    std::vector<float> scratch(positions[token] + 1);
    for (int64_t head = kv_head * group; head < (kv_head + 1) * group; ++head) {
      cpu::Attend({joined + (token * all_heads + head) * size, keys + entry, values + entry,
                   std::ssize(scratch), size, scale, scratch.data(),
                   mixed + (token * qkv.heads + head) * size});
    }
  });
  return out;
}

// The rows are in reverse and of many lengths, and NaNs follow each.
Problem CachedAttentionProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Qkv qkv{inputs.Values({shape.tokens, shape.heads + 2 * shape.kv_heads, shape.head_dim}, 2),
                shape.heads, shape.kv_heads};
  const auto integers = inputs.runtime().options().dtype(at::kLong);
  const Tensor counting = at::arange(shape.tokens, integers);
  const CachePlaces places{counting.flip(0),
                           ((counting + 1) * shape.positions - 1).floor_divide(shape.tokens)};
  const Tensor beyond = at::arange(shape.positions, integers).unsqueeze(1) >
                        places.positions.flip(0).view({-1, 1, 1, 1});
  const auto entries = [&] {
    return inputs.Values({shape.tokens, shape.kv_heads, shape.positions, shape.head_dim}, 2)
        .masked_fill_(beyond, NAN);
  };
  const CachedKv cache{entries(), entries()};
  const double scale = 1 / std::sqrt(static_cast<double>(shape.head_dim));
  const auto run = [=, runtime = inputs.runtime()]() -> Problem::Results {
    return {CachedAttention(qkv, cache, places, scale, runtime)};
  };
  const int64_t numbers = 2 * (places.positions + 1).sum().item<int64_t>() * shape.head_dim;
  return {run, 2.0 * static_cast<double>(numbers * shape.heads),
          inputs.Bytes(numbers * shape.kv_heads)};
}

std::vector<KernelShape> CheckedShapes(const Runtime& /*runtime*/) {
  return {{},
          {.tokens = 2, .positions = 531, .heads = 8, .kv_heads = 1, .head_dim = 128},
          {.tokens = 3, .positions = 35, .heads = 2, .kv_heads = 2, .head_dim = 80},
          {.tokens = 2, .positions = 35, .heads = 22, .kv_heads = 2, .head_dim = 64}};
}

KernelCheck cached_attention({"cached-attention", OnGpuOrInFloat32, CachedAttentionProblem,
                              CheckedShapes, Used::kInSteps});

}  // namespace

void StoreInCache(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places) {
  cache.keys.transpose(1, 2).index_put_({places.rows, places.positions}, qkv.key());
  cache.values.transpose(1, 2).index_put_({places.rows, places.positions}, qkv.value());
}

Tensor CachedAttention(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                       double scale, const Runtime& runtime) {
  if (!cached_attention.Allows(runtime)) return CachedAttentionPlain(qkv, cache, places, scale);
  if (runtime.gpu_kernels()) return gpu::CachedAttention(qkv, cache, places, scale, runtime);
  return CachedAttentionCpu(qkv, cache, places, static_cast<float>(scale));
}

}  // namespace winnow
