#include "model/parts/indexer.h"

#include <c10/core/GradMode.h>

#include "checkpoint/family/config_values.h"
#include "ops/workspace.h"

namespace winnow {

std::vector<Stretch> StretchesOf(const Batch& batch) {
  const CachePlaces continued = batch.ContinuedPlaces();
  const std::vector<int64_t> rows = ToVector<int64_t>(continued.rows);
  std::vector<Stretch> stretches;
  int64_t token = 0;
  for (const int64_t position : ToVector<int64_t>(continued.positions)) {
    stretches.push_back({token, 1, position, rows[token]});
    ++token;
  }
  for (size_t index = 0; index < batch.rows.size(); ++index) {
    stretches.push_back({token, batch.packing.lengths[index], 0, batch.rows[index]});
    token += batch.packing.lengths[index];
  }
  return stretches;
}

Tensor StoreEntries(const Tensor& entries, size_t index, const BlockCall& call) {
  if (call.cache.empty()) return {};
  return call.cache[index].index_put_({call.batch.places.rows, call.batch.places.positions},
                                      entries);
}

Tensor PoolStarts(const Tensor& history, int64_t pool) {
  return at::arange(0, history.size(0), pool, history.options().dtype(at::kLong));
}

void Indexer::AddCache(int64_t positions, at::ScalarType dtype,
                       std::vector<CachedTensor>& cache) const {
  if (shape_.entry_size > 0) cache.push_back({{positions, shape_.entry_size}, dtype});
}

void Indexer::AddMemory(const Runtime& runtime, BlockMemory& memory) const {
  memory.token_numbers += 4 * (shape_.query_size + shape_.entry_size);
  memory.token_bytes += 8 * shape_.count;
  memory.workspace_bytes =
      std::max(memory.workspace_bytes, 24 * WindowScoresAtOnce(runtime.on_device()));
}

int64_t Indexer::MixingProducts(int64_t earlier) const {
  return earlier / shape_.pool > shape_.count ? earlier / shape_.pool * shape_.query_size : 0;
}

ChosenKeys Indexer::Choose(const IndexerFunctions& functions, const Tensor& x, const Tensor& latent,
                           const BlockCall& call) const {
  const c10::NoGradGuard a_choice_has_no_gradient;
  const int64_t pool = shape_.pool;
  const std::vector<Stretch> stretches = StretchesOf(call.batch);
  const auto is_long = [&](const Stretch& one) { return one.end_position() / pool > shape_.count; };
  const bool chooses = std::ranges::any_of(stretches, is_long);
  if (shape_.entry_size == 0) return {chooses ? call.pass.choices : Tensor(), pool};
  if (!chooses && call.cache.empty()) return {};

  const Tensor entries = functions.entries(x, call);
  const Tensor cache = StoreEntries(entries, call.cache.size() - 1, call);
  if (!chooses) return {};
  const IndexerFunctions::Queries queries = functions.queries(x, latent, call);
  const Tensor pools = call.pass.choices.defined()
                           ? call.pass.choices
                           : x.new_empty({x.size(0), shape_.count}, at::kInt);
  for (const Stretch& stretch : stretches) {
    if (!is_long(stretch)) {
      stretch.Own(pools).copy_(at::arange(shape_.count, pools.options()));
      continue;
    }
    const Tensor history =
        stretch.History(entries, cache).slice(0, 0, stretch.end_position() / pool * pool);
    stretch.Own(pools).copy_(BestPools(stretch.Own(queries.heads), stretch.Own(queries.weights),
                                       functions.keys(history, call), stretch.position, pool,
                                       shape_.count));
  }
  return {pools, pool};
}

Tensor AttendToCache(const Qkv& qkv, const CachedKv& cache, const ChosenKeys& chosen,
                     const AttentionRule& rule, const BlockCall& call) {
  const CachePlaces places = call.batch.ContinuedPlaces();
  if (!chosen.pools.defined()) return CachedAttention(qkv, cache, places, rule, call.runtime);
  return SparseCachedAttention(qkv, cache, places, chosen.Tokens(0, call.batch.continued), rule);
}

Tensor AttendWithin(const Qkv& qkv, const ChosenKeys& chosen, const AttentionRule& rule,
                    const BlockCall& call) {
  const Batch& batch = call.batch;
  if (!chosen.pools.defined()) return PackedAttention(qkv, batch.packing, rule, call.runtime);
  return SparsePackedAttention(qkv, batch.packing, chosen.Tokens(batch.continued, batch.size()),
                               rule);
}

int64_t PoolsWithin(const Json& json, const std::string& budget_key, const std::string& pool_key) {
  const int budget = Count(json, budget_key);
  const int pool = Count(json, pool_key);
  if (budget % pool != 0)
    throw InputError(budget_key, " ", budget, " is not a multiple of ", pool_key, " ", pool);
  return budget / pool;
}

}  // namespace winnow
