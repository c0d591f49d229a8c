#include "ops/cached_attention.h"

#include <cmath>

#include "cuda/reach.h"
#include "ops/cpu/rows.h"
#include "ops/gpu/forms.h"
#include "ops/host_elements.h"
#include "ops/kernel_check.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

Tensor CachedAttentionPlain(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                            const AttentionRule& rule) {
  // The query heads that share a key head pose as that head's positions.
  const Tensor grouped = qkv.query().unflatten(1, {qkv.kv_heads, -1});
  const std::vector<int64_t> rows = ToVector<int64_t>(places.rows);
  std::vector<Tensor> mixed;
  for (const int64_t position : ToVector<int64_t>(places.positions)) {
    const int64_t token = std::ssize(mixed);
    const auto seen = [&](const Tensor& entries) {
      const int64_t first = cuda::FirstSeen(position, rule.window, rule.chunk);
      return entries[rows[token]]
          .slice(1, first, position + 1)
          .to(AccumulationType(entries.scalar_type()));
    };
    const Tensor keys = seen(cache.keys);
    const Tensor scores = grouped[token].to(keys.scalar_type()).bmm(keys.mT()).mul_(rule.scale);
    const Tensor sinks = rule.sinks.defined() ? rule.sinks.view({qkv.kv_heads, -1, 1}) : Tensor();
    mixed.push_back(SoftmaxWithSinks(scores, sinks).bmm(seen(cache.values)).flatten(0, 1));
  }
  return at::stack(mixed).to(qkv.joined.scalar_type());
}

Tensor CachedAttentionCpu(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                          const AttentionRule& rule) {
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
  const float* sinks = HostElements(rule.sinks, {qkv.heads});
  Tensor out = at::empty({tokens, qkv.heads, size}, qkv.joined.options());
  auto* mixed = out.data_ptr<float>();
  ParallelFor(tokens * qkv.kv_heads, [&](int64_t task) {
    const int64_t token = task / qkv.kv_heads;
    const int64_t kv_head = task % qkv.kv_heads;
    const int64_t first = cuda::FirstSeen(positions[token], rule.window, rule.chunk);
    const int64_t seen = positions[token] + 1 - first;
    const int64_t entry = ((rows[token] * qkv.kv_heads + kv_head) * capacity + first) * size;
    std::vector<float> scratch(seen + 1);
    for (int64_t head = kv_head * group; head < (kv_head + 1) * group; ++head) {
      cpu::Attend({joined + (token * all_heads + head) * size, keys + entry, values + entry, seen,
                   size, static_cast<float>(rule.scale), sinks == nullptr ? nullptr : sinks + head,
                   scratch.data(), mixed + (token * qkv.heads + head) * size});
    }
  });
  return out;
}

// The rows are in reverse and of many lengths, and NaNs follow each. With `extras` there are
// sinks, and a window or chunks.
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
  AttentionRule rule{1 / std::sqrt(static_cast<double>(shape.head_dim))};
  if (shape.extras) {
    (shape.kv_heads > 1 ? rule.window : rule.chunk) = shape.positions / 2 + 1;
    rule.sinks = inputs.Values({shape.heads}, 3).to(at::kFloat);
  }
  const auto run = [=, runtime = inputs.runtime()]() -> Problem::Results {
    return {CachedAttention(qkv, cache, places, rule, runtime)};
  };
  const int64_t numbers = 2 * (places.positions + 1).sum().item<int64_t>() * shape.head_dim;
  return {run, 2.0 * static_cast<double>(numbers * shape.heads),
          inputs.Bytes(numbers * shape.kv_heads)};
}

std::vector<KernelShape> CachedAttentionShapes(const Runtime& /*runtime*/) {
  return {
      {},
      {.tokens = 2, .positions = 531, .heads = 8, .kv_heads = 1, .head_dim = 128, .extras = false},
      {.tokens = 3, .positions = 35, .heads = 2, .kv_heads = 1, .head_dim = 80},
      {.tokens = 2, .positions = 35, .heads = 22, .kv_heads = 2, .head_dim = 64, .extras = false}};
}

KernelCheck cached_attention({"cached-attention", OnGpuOrInFloat32, CachedAttentionProblem,
                              CachedAttentionShapes, Used::kInSteps});

}  // namespace

void StoreInCache(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places) {
  cache.keys.transpose(1, 2).index_put_({places.rows, places.positions}, qkv.key());
  cache.values.transpose(1, 2).index_put_({places.rows, places.positions}, qkv.value());
}

Tensor CachedAttention(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                       const AttentionRule& rule, const Runtime& runtime) {
  if (!cached_attention.Allows(runtime)) return CachedAttentionPlain(qkv, cache, places, rule);
  if (runtime.gpu_kernels()) return gpu::CachedAttention(qkv, cache, places, rule, runtime);
  return CachedAttentionCpu(qkv, cache, places, rule);
}

}  // namespace winnow
