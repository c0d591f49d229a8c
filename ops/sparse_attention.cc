#include "ops/sparse_attention.h"

#include <algorithm>
#include <cmath>

#include "ops/workspace.h"

namespace winnow {
namespace {

// Returns int64 [count, 1], from `first` on.
Tensor PositionColumn(int64_t first, int64_t count, const Tensor& like) {
  return at::arange(first, first + count, like.options().dtype(at::kLong)).unsqueeze(1);
}

// `query` holds the last tokens of a sequence, and `keys` and `values` [kv_heads, length, size]
// hold all of it.
Tensor AttendToChosen(const Tensor& query, const Tensor& keys, const Tensor& values,
                      const ChosenKeys& chosen, const AttentionRule& rule) {
  const at::ScalarType type = AccumulationType(query.scalar_type());
  const Tensor wide_keys = keys.to(type).contiguous();
  const Tensor wide_values = values.is_same(keys) ? wide_keys : values.to(type).contiguous();
  const int64_t tokens = query.size(0);
  const int64_t position = keys.size(1) - tokens;
  const int64_t step = QueriesAtOnce(query.size(1) / keys.size(0) * keys.size(1), query.device());
  std::vector<Tensor> parts;
  for (int64_t begin = 0; begin < tokens; begin += step) {
    const int64_t end = std::min(begin + step, tokens);
    const int64_t seen = position + end;
    const Tensor own = PositionColumn(position + begin, end - begin, query);
    const Tensor all = at::arange(seen, own.options());
    const Tensor pools = all.floor_divide(chosen.pool);
    const Tensor visible = PoolMask(chosen.pools.slice(0, begin, end), seen / chosen.pool + 1)
                               .index_select(1, pools)
                               .logical_or_(pools == (own + 1).floor_divide(chosen.pool))
                               .logical_and_(all <= own);
    parts.push_back(MaskedAttention(query.slice(0, begin, end), wide_keys.slice(1, 0, seen),
                                    wide_values.slice(1, 0, seen), visible, rule));
  }
  return at::cat(parts);
}

}  // namespace

int64_t QueriesAtOnce(int64_t scores, at::Device device) {
  return std::clamp<int64_t>(WindowScoresAtOnce(!device.is_cpu()) / scores, 1,
                             device.is_cpu() ? 64 : 1'024);
}

Tensor BestPools(const Tensor& queries, const Tensor& weights, const Tensor& keys, int64_t position,
                 int64_t pool, int64_t count) {
  const at::ScalarType type = AccumulationType(queries.scalar_type());
  const Tensor wide_keys = keys.to(type);
  const int64_t step = QueriesAtOnce(queries.size(1) * keys.size(0), queries.device());
  std::vector<Tensor> parts;
  for (int64_t begin = 0; begin < queries.size(0); begin += step) {
    const int64_t end = std::min(begin + step, queries.size(0));
    const int64_t pools = std::max(count, (position + end) / pool);
    const auto own = [&](const Tensor& all) { return all.slice(0, begin, end).to(type); };
    const Tensor by_head = own(queries).matmul(wide_keys.slice(0, 0, pools).t()).relu_();
    const Tensor full =
        (PositionColumn(position + begin, end - begin, keys) + 1).floor_divide(pool);
    const Tensor scores = own(weights).unsqueeze(1).bmm(by_head).squeeze(1).masked_fill_(
        at::arange(pools, full.options()) >= full, -INFINITY);
    parts.push_back(std::get<1>(scores.topk(count, 1)).to(at::kInt));
  }
  return at::cat(parts);
}

// One more column takes the later pools.
Tensor PoolMask(const Tensor& chosen, int64_t pools) {
  return chosen.new_zeros({chosen.size(0), pools + 1}, at::kBool)
      .scatter_(1, chosen.to(at::kLong).clamp_max(pools), true)
      .slice(1, 0, pools);
}

Tensor MaskedAttention(const Tensor& query, const Tensor& keys, const Tensor& values,
                       const Tensor& visible, const AttentionRule& rule) {
  const int64_t tokens = query.size(0);
  const int64_t kv_heads = keys.size(0);
  const int64_t group = query.size(1) / kv_heads;
  // [kv_heads, group * tokens, size]
  const Tensor grouped = (query.to(keys.scalar_type()) * rule.scale)
                             .transpose(0, 1)
                             .reshape({kv_heads, group * tokens, -1});
  const Tensor unseen = visible.logical_not();
  const int64_t step =
      std::max<int64_t>(1, WindowScoresAtOnce(!query.is_cpu()) / (group * visible.numel()));
  std::vector<Tensor> parts;
  for (int64_t head = 0; head < kv_heads; head += step) {
    const auto own = [&](const Tensor& all) { return all.slice(0, head, head + step); };
    const Tensor scores = own(grouped)
                              .bmm(own(keys).mT())
                              .unflatten(1, {group, tokens})
                              .masked_fill_(unseen, -INFINITY);
    const Tensor sinks = rule.sinks.defined() ? own(rule.sinks.view({-1, group, 1, 1})) : Tensor();
    parts.push_back(SoftmaxWithSinks(scores, sinks).flatten(1, 2).bmm(own(values)));
  }
  return at::cat(parts)
      .view({kv_heads * group, tokens, -1})
      .transpose(0, 1)
      .to(query.scalar_type())
      .contiguous();
}

Tensor SparsePackedAttention(const Qkv& qkv, const Packing& packing, const ChosenKeys& chosen,
                             const AttentionRule& rule) {
  std::vector<Tensor> parts;
  for (int64_t token = 0; const int64_t length : packing.lengths) {
    const Qkv own = qkv.Tokens(token, token + length);
    parts.push_back(AttendToChosen(own.query(), own.key().transpose(0, 1),
                                   own.value().transpose(0, 1),
                                   chosen.Tokens(token, token + length), rule));
    token += length;
  }
  return at::cat(parts);
}

Tensor SparseCachedAttention(const Qkv& qkv, const CachedKv& cache, const CachePlaces& places,
                             const ChosenKeys& chosen, const AttentionRule& rule) {
  const std::vector<int64_t> rows = ToVector<int64_t>(places.rows);
  std::vector<Tensor> parts;
  for (const int64_t position : ToVector<int64_t>(places.positions)) {
    const int64_t token = std::ssize(parts);
    const auto seen = [&](const Tensor& all) { return all[rows[token]].slice(1, 0, position + 1); };
    const Tensor keys = seen(cache.keys);
    parts.push_back(AttendToChosen(qkv.query().narrow(0, token, 1), keys,
                                   cache.values.is_same(cache.keys) ? keys : seen(cache.values),
                                   chosen.Tokens(token, token + 1), rule));
  }
  return at::cat(parts);
}

}  // namespace winnow
