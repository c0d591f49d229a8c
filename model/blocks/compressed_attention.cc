// DeepSeek-V4's attention. All heads share one vector for each token, which is both its key and its
// value. A token sees those in a short window, and in most layers also one compressed vector for
// each earlier pool of tokens. The form says which of those:
//
// - "sliding_attention" sees none.
// - "heavily_compressed_attention" sees all, of large pools.
// - "compressed_sparse_attention" sees those that an indexer chooses, of small pools that overlap.

#include <cmath>

#include "checkpoint/family/config_values.h"
#include "cuda/reach.h"
#include "model/parts/compressor.h"
#include "ops/linear.h"
#include "ops/norm.h"
#include "ops/workspace.h"

namespace winnow {
namespace {

// The indexer has a compressor of its own, with smaller vectors.
class CompressedIndexer : public Indexer {
 public:
  CompressedIndexer(const BlockSetting& setting, const Extent& pool, const Rope& rope)
      : Indexer(setting.module + ".indexer", "its attention has an indexer"),
        compressor_(ExtentOf(setting.json, "index_head_dim"), pool, /*overlap=*/true, rope,
                    setting.config, *this),
        rope_(rope) {
    const Json& json = setting.json;
    const Extent heads = ExtentOf(json, "index_n_heads");
    const Extent queries = heads * ExtentOf(json, "index_head_dim");
    set_shape({pool.size, Count(json, "index_topk"), compressor_.entry_size(), queries.size});
    to_queries_ = Expect("wq_b.weight", {queries, ExtentOf(json, "q_lora_rank")});
    to_weights_ = Expect("weights_proj.weight", {heads, {setting.config.hidden, "hidden_size"}});
  }

  IndexerFunctions Load(const LayerSource& source) const override {
    IndexerFunctions functions = compressor_.Load(source);
    functions.queries = [this, to_queries = source.Matrix(to_queries_),
                         to_weights = source.Matrix(to_weights_)](
                            const Tensor& x, const Tensor& latent, const BlockCall& call) {
      const Tensor heads =
          Linear(latent, to_queries, call.runtime).unflatten(1, {to_weights.size(0), -1});
      return IndexerFunctions::Queries{
          TurnedAtEnd(heads, rope_.At(call.batch.places.positions, call.runtime.dtype)),
          Linear(x, to_weights, call.runtime)};
    };
    return functions;
  }

 private:
  Compressor compressor_;
  Rope rope_;
  ExpectedWeight to_queries_;
  ExpectedWeight to_weights_;
};

class CompressedAttention : public Block {
 public:
  explicit CompressedAttention(const BlockSetting& setting)
      : Block(setting),
        hidden_(setting.config.hidden),
        heads_(setting.config.attention.heads),
        size_(setting.config.attention.head_dim),
        window_(Count(setting.json, "sliding_window")),
        groups_(Count(setting.json, "o_groups")),
        rope_(ReadRope(setting.json, setting.config.attention.head_dim, /*partial=*/true)) {
    const Json& json = setting.json;
    if (heads_ * size_ % groups_ != 0)
      throw InputError("o_groups ", groups_, " does not divide num_attention_heads x head_dim");
    const Extent hidden{hidden_, "hidden_size"};
    const Extent heads{heads_, "num_attention_heads"};
    const Extent head{size_, "head_dim"};
    const Extent rank = ExtentOf(json, "q_lora_rank");
    const Extent middle = ExtentOf(json, "o_groups") * ExtentOf(json, "o_lora_rank");
    down_ = {ExpectLinear("wq_a", rank, hidden), ExpectLinear("wkv", head, hidden)};
    query_norm_ = Expect("q_norm.weight", {rank});
    to_queries_ = Expect("wq_b.weight", {heads * head, rank});
    key_norm_ = Expect("kv_norm.weight", {head});
    sinks_ = Expect("attn_sink", {heads});
    by_group_ =
        Expect("wo_a.weight",
               {middle, {heads_ * size_ / groups_, "num_attention_heads x head_dim / o_groups"}});
    output_ = Expect("wo_b.weight", {hidden, middle});
    if (setting.form == "sliding_attention") return;

    const Extent pool = AtPlace(
        "compress_rates", [&] { return ExtentOf(Member(json, "compress_rates"), setting.form); });
    const bool sparse = setting.form == "compressed_sparse_attention";
    compressor_.emplace(head, pool, /*overlap=*/sparse, rope_, setting.config, *this);
    if (sparse) Include(indexer_.emplace(setting, pool, rope_));
  }

  bool is_recordable() const override { return false; }

  // Each token's vector, and its entries for the compressor and the indexer.
  std::vector<CachedTensor> Cache(int64_t positions, at::ScalarType dtype) const override {
    std::vector<CachedTensor> cache = {{{positions, size_}, dtype}};
    if (compressor_) cache.push_back({{positions, compressor_->entry_size()}, dtype});
    if (indexer_) indexer_->AddCache(positions, dtype, cache);
    return cache;
  }

  BlockMemory Memory(const Runtime& runtime) const override {
    BlockMemory memory{.token_numbers = 3 * hidden_ + (7 * heads_ + 24) * size_,
                       .workspace_bytes = 24 * WindowScoresAtOnce(runtime.on_device())};
    if (indexer_) indexer_->AddMemory(runtime, memory);
    return memory;
  }

  int64_t MixingProducts(int64_t earlier) const override {
    const int64_t seen =
        std::min(earlier, window_) + (compressor_ ? earlier / compressor_->pool() : 0);
    return 2 * seen * heads_ * size_ + (indexer_ ? indexer_->MixingProducts(earlier) : 0);
  }

  BlockFunction Load(const LayerSource& source) const override {
    const AttentionRule rule{.scale = 1 / std::sqrt(size_), .sinks = source.In(sinks_, at::kFloat)};
    return std::bind_front(&CompressedAttention::Run, this,
                           Weights{source.Joined(down_), source.Gain(query_norm_),
                                   source.Matrix(to_queries_), source.Gain(key_norm_), rule,
                                   source.Matrix(by_group_).chunk(groups_), source.Matrix(output_),
                                   compressor_ ? compressor_->Load(source) : IndexerFunctions(),
                                   indexer_ ? indexer_->Load(source) : IndexerFunctions()});
  }

 private:
  struct Weights {
    Projection down;  // to the queries' latent, and then the token's vector
    Tensor query_norm;
    Tensor to_queries;
    Tensor key_norm;
    AttentionRule rule;
    std::vector<Tensor> by_group;  // the first output projection, for each group of heads
    Tensor output;
    IndexerFunctions compressor;
    IndexerFunctions indexer;
  };

  // Attention of the last tokens of a sequence. `own` [length, size] has each of its tokens'
  // vectors, and `pooled` each of its pools'. `chosen` is as in ChosenKeys, or undefined for all
  // pools.
  Tensor Attend(const Tensor& query, const Tensor& own, const Tensor& pooled, const Tensor& chosen,
                const AttentionRule& rule) const {
    const int64_t position = own.size(0) - query.size(0);
    const int64_t pool = compressor_ ? compressor_->pool() : INT64_MAX;
    const int64_t step = QueriesAtOnce(heads_ * (2 * window_ + pooled.size(0)), query.device());
    const auto integers = query.options().dtype(at::kLong);
    std::vector<Tensor> parts;
    for (int64_t begin = 0; begin < query.size(0); begin += step) {
      const int64_t end = std::min(begin + step, query.size(0));
      const int64_t first = cuda::FirstSeen(position + begin, window_, 0);
      const int64_t pools = (position + end) / pool;
      const Tensor positions = at::arange(position + begin, position + end, integers).unsqueeze(1);
      const Tensor ages = positions - at::arange(first, position + end, integers);
      const Tensor sees_pool = at::arange(pools, integers) < (positions + 1).floor_divide(pool);
      if (chosen.defined()) sees_pool.logical_and_(PoolMask(chosen.slice(0, begin, end), pools));
      const Tensor keys = at::cat({own.slice(0, first, position + end), pooled.slice(0, 0, pools)})
                              .to(AccumulationType(own.scalar_type()))
                              .unsqueeze(0);
      parts.push_back(
          MaskedAttention(query.slice(0, begin, end), keys, keys,
                          at::cat({(ages >= 0).logical_and_(ages < window_), sees_pool}, 1), rule));
    }
    return at::cat(parts);
  }

  // Returns [tokens, heads, size]. `vectors` has a row for each token.
  Tensor Mixed(const Weights& weights, const Tensor& x, const Tensor& query, const Tensor& vectors,
               const ChosenKeys& chosen, const BlockCall& call) const {
    const Tensor cached_vectors = StoreEntries(vectors, 0, call);
    const Tensor entries = compressor_ ? weights.compressor.entries(x, call) : Tensor();
    const Tensor cached_entries = compressor_ ? StoreEntries(entries, 1, call) : Tensor();
    const int64_t pool = compressor_ ? compressor_->pool() : INT64_MAX;
    std::vector<Tensor> parts;
    for (const Stretch& stretch : StretchesOf(call.batch)) {
      const int64_t in_pools = stretch.end_position() / pool * pool;
      const Tensor pooled =
          in_pools == 0 ? vectors.slice(0, 0, 0)
                        : weights.compressor.keys(
                              stretch.History(entries, cached_entries).slice(0, 0, in_pools), call);
      parts.push_back(Attend(stretch.Own(query), stretch.History(vectors, cached_vectors), pooled,
                             chosen.pools.defined() ? stretch.Own(chosen.pools) : Tensor(),
                             weights.rule));
    }
    return at::cat(parts);
  }

  Tensor Run(const Weights& weights, const Tensor& x, const BlockCall& call) const {
    const Runtime& runtime = call.runtime;
    const auto normed = [&](const Tensor& rows, const Tensor& gain) {
      return RmsNorm(rows, gain, call.config.norm_epsilon, runtime);
    };
    const Rotary rotary = rope_.At(call.batch.places.positions, runtime.dtype);
    const Tensor down = Project(x, weights.down, runtime);
    const Tensor latent = normed(down.slice(1, 0, -size_), weights.query_norm);
    const Tensor vectors =
        TurnedAtEnd(normed(down.slice(1, -size_), weights.key_norm).unsqueeze(1), rotary)
            .squeeze(1);
    const Tensor query =
        TurnedAtEnd(normed(Linear(latent, weights.to_queries, runtime), x.new_ones({size_}))
                        .unflatten(1, {heads_, size_}),
                    rotary);
    const ChosenKeys chosen =
        indexer_ ? indexer_->Choose(weights.indexer, x, latent, call) : ChosenKeys();
    // The values were turned with the keys, so the result is turned back.
    const Tensor mixed =
        TurnedAtEnd(Mixed(weights, x, query, vectors, chosen, call), {rotary.cos, -rotary.sin});
    std::vector<Tensor> groups = mixed.flatten(1).chunk(groups_, 1);
    for (int64_t group = 0; group < groups_; ++group)
      groups[group] = Linear(groups[group].contiguous(), weights.by_group[group], runtime);
    return Linear(at::cat(groups, 1), weights.output, runtime);
  }

  const int64_t hidden_;
  const int64_t heads_;
  const int64_t size_;  // of a head
  const int64_t window_;
  const int64_t groups_;  // of heads, in the first output projection
  const Rope rope_;
  std::optional<Compressor> compressor_;
  std::optional<CompressedIndexer> indexer_;

  std::vector<ExpectedLinear> down_;
  ExpectedWeight query_norm_;
  ExpectedWeight to_queries_;
  ExpectedWeight key_norm_;
  ExpectedWeight sinks_;
  ExpectedWeight by_group_;
  ExpectedWeight output_;
};

const bool kCompressedAttention = RegisterBlock<CompressedAttention>("compressed-attention");

}  // namespace
}  // namespace winnow
