// Multi-head latent attention (arXiv 2405.04434): keys and values are both expanded from one short
// vector, the latent. Whole sequences expand them. The cache holds only the latents, and a
// continuation attends to those directly, with the expansion folded into its query and its output.
// If the family has an indexer, a token sees only the keys that this chooses.

#include <cmath>

#include "checkpoint/family/config_values.h"
#include "model/parts/indexer.h"
#include "ops/linear.h"
#include "ops/norm.h"

namespace winnow {
namespace {

// In most families transformers gives the latents' norms this, whatever rms_norm_eps says.
constexpr double kLatentEpsilon = 1e-6;

struct Heads {
  Tensor plain_query;   // [tokens, heads, plain_dim]
  Tensor rotary_query;  // [tokens, heads, rotary_dim]
  Tensor latent;        // [tokens, rank]
  Tensor rotary_key;    // [tokens, 1, rotary_dim]
  ChosenKeys chosen;    // for all the batch's tokens

  Heads Tokens(int64_t begin, int64_t end) const {
    const auto part = [&](const Tensor& all) { return all.slice(0, begin, end); };
    return {part(plain_query), part(rotary_query), part(latent), part(rotary_key), chosen};
  }
  // As the cache holds it: [tokens, 1, rank + rotary_dim].
  Tensor Entry() const { return at::cat({latent.unsqueeze(1), rotary_key}, 2); }
};

class LatentAttention : public Block {
 public:
  explicit LatentAttention(const BlockSetting& setting)
      : Block(setting),
        hidden_(setting.config.hidden),
        heads_(setting.config.attention.heads),
        plain_dim_(setting.config.attention.plain_dim),
        rotary_dim_(setting.config.attention.head_dim),
        value_dim_(Count(setting.json, "v_head_dim")),
        rank_(Count(setting.json, "kv_lora_rank")),
        query_rank_(Given(setting.json, "q_lora_rank") ? Count(setting.json, "q_lora_rank") : 0),
        scale_(1 / std::sqrt(plain_dim_ + rotary_dim_) *
               setting.config.attention.rope.latent_sharpening) {
    const AttentionFamily& family = setting.config.family->attention;
    if (family.latent_norms_follow_config) epsilon_ = setting.config.norm_epsilon;
    const std::string bias = KeyIfOn(setting.json, family.qkv_bias_key);
    const Extent hidden{hidden_, "hidden_size"};
    const Extent heads{heads_, "num_attention_heads"};
    const Extent rotary{rotary_dim_, family.rotary_dim_key};
    const Extent plain{plain_dim_, family.plain_dim_key};
    const Extent value{value_dim_, "v_head_dim"};
    const Extent rank{rank_, "kv_lora_rank"};
    if (query_rank_ == 0) {
      down_ = {ExpectLinear("q_proj", heads * (plain + rotary), hidden)};
    } else {
      const Extent query_rank{query_rank_, "q_lora_rank"};
      down_ = {ExpectLinear("q_a_proj", query_rank, hidden, bias)};
      query_norm_ = Expect("q_a_layernorm.weight", {query_rank});
      query_up_ = ExpectLinear("q_b_proj", heads * (plain + rotary), query_rank);
    }
    down_.push_back(ExpectLinear("kv_a_proj_with_mqa", rank + rotary, hidden, bias));
    norm_ = Expect("kv_a_layernorm.weight", {rank});
    up_ = ExpectLinear("kv_b_proj", heads * (plain + value), rank);
    output_ = ExpectLinear("o_proj", hidden, heads * value,
                           KeyIfOn(setting.json, family.output_bias_key));
    indexer_ = MakePart<Indexer>(family.indexer, setting.json, setting.config, setting.layer);
    if (indexer_) Include(*indexer_);
  }

  bool is_recordable() const override { return !indexer_; }
  int64_t reused_choices() const override { return indexer_ ? indexer_->reused_choices() : 0; }

  // One head of latents and rotary keys, which serves as both the keys and the values.
  std::vector<CachedTensor> Cache(int64_t positions, at::ScalarType dtype) const override {
    std::vector<CachedTensor> cache = {{{1, positions, rank_ + rotary_dim_}, dtype}};
    if (indexer_) indexer_->AddCache(positions, dtype, cache);
    return cache;
  }

  BlockMemory Memory(const Runtime& runtime) const override {
    BlockMemory memory{
        .token_numbers = 3 * hidden_ + 9 * heads_ * PaddedDim() + 3 * (query_rank_ + rank_),
        .derived_numbers = up_.weight.parameters()};
    if (indexer_) indexer_->AddMemory(runtime, memory);
    return memory;
  }

  int64_t MixingProducts(int64_t earlier) const override {
    return earlier * 2 * heads_ * (plain_dim_ + rotary_dim_) +
           (indexer_ ? indexer_->MixingProducts(earlier) : 0);
  }

  BlockFunction Load(const LayerSource& source) const override {
    const Tensor up = source.Matrix(up_.weight);
    return std::bind_front(
        &LatentAttention::Run, this,
        Weights{source.Joined(down_), source.Gain(query_norm_),
                query_rank_ > 0 ? source.Joined({query_up_}) : Projection(), source.Gain(norm_), up,
                up.to(source.runtime.dtype), source.Joined({output_}),
                indexer_ ? indexer_->Load(source) : IndexerFunctions()});
  }

 private:
  struct Weights {
    Projection down;    // to the queries or their latent, then the latent, then the rotary key
    Tensor query_norm;  // undefined if the queries have no latent
    Projection query_up;
    Tensor norm;
    Tensor up;         // [heads * (plain_dim + value_dim), rank], loaded for Linear()
    Tensor folded_up;  // the same in the activations' type, for continuations
    Projection output;
    IndexerFunctions indexer;
  };

  // The attention kernels want heads of one size, so the shorter are filled with zeros.
  int64_t PaddedDim() const { return std::max(plain_dim_ + rotary_dim_, value_dim_); }

  Heads HeadsOf(const Tensor& x, const Weights& weights, const BlockCall& call) const {
    const Batch& batch = call.batch;
    const Runtime& runtime = call.runtime;
    const Tensor down = Project(x, weights.down, runtime);
    const int64_t split = down.size(1) - rank_ - rotary_dim_;
    Tensor query = down.slice(1, 0, split);
    ChosenKeys chosen;
    if (weights.query_norm.defined()) {
      const Tensor latent = RmsNorm(query, weights.query_norm, epsilon_, runtime);
      if (indexer_) chosen = indexer_->Choose(weights.indexer, x, latent, call);
      query = Project(latent, weights.query_up, runtime);
    }
    query = query.unflatten(1, {heads_, -1});

    const Tensor key = down.slice(1, split + rank_).unsqueeze(1);
    Qkv turned{at::cat({query.slice(2, plain_dim_), key, key}, 1), heads_, 1};
    if (batch.pair_order.defined())
      turned.joined = turned.joined.gather(2, batch.pair_order.expand(turned.joined.sizes()));
    if (call.config.attention.rotary) NormAndRotate(turned, {}, batch.rotary, runtime);
    return {query.slice(2, 0, plain_dim_), turned.query(),
            RmsNorm(down.narrow(1, split, rank_), weights.norm, epsilon_, runtime), turned.key(),
            chosen};
  }

  Tensor Expanded(const Heads& heads, const Weights& weights, const BlockCall& call) const {
    const Qkv qkv{heads.latent.new_zeros({heads.latent.size(0), 3 * heads_, PaddedDim()}), heads_,
                  heads_};
    qkv.query().narrow(2, 0, plain_dim_).copy_(heads.plain_query);
    qkv.query().narrow(2, plain_dim_, rotary_dim_).copy_(heads.rotary_query);
    const Tensor up = Linear(heads.latent, weights.up, call.runtime).unflatten(1, {heads_, -1});
    qkv.key().narrow(2, 0, plain_dim_).copy_(up.slice(2, 0, plain_dim_));
    qkv.key().narrow(2, plain_dim_, rotary_dim_).copy_(heads.rotary_key);
    qkv.value().narrow(2, 0, value_dim_).copy_(up.slice(2, plain_dim_));
    return AttendWithin(qkv, heads.chosen, {scale_}, call).narrow(2, 0, value_dim_);
  }

  Tensor Folded(const Heads& heads, const Weights& weights, const BlockCall& call) const {
    const Tensor up = weights.folded_up.unflatten(0, {heads_, -1});
    const auto by_head = [](const Tensor& x, const Tensor& matrices) {
      return x.transpose(0, 1).bmm(matrices).transpose(0, 1);
    };
    const Tensor query =
        at::cat({by_head(heads.plain_query, up.slice(1, 0, plain_dim_)), heads.rotary_query}, 2);
    const Tensor entry = heads.Entry();
    const Qkv qkv{at::cat({query, entry, entry}, 1).contiguous(), heads_, 1};
    const Tensor mixed =
        AttendToCache(qkv, {call.cache[0], call.cache[0]}, heads.chosen, {scale_}, call);
    return by_head(mixed.slice(2, 0, rank_), up.slice(1, plain_dim_).mT());
  }

  Tensor Run(const Weights& weights, const Tensor& x, const BlockCall& call) const {
    const Batch& batch = call.batch;
    const Heads heads = HeadsOf(x, weights, call);
    if (!call.cache.empty()) {
      call.cache[0].transpose(1, 2).index_put_({batch.places.rows, batch.places.positions},
                                               heads.Entry());
    }
    const Tensor mixed = ForBothParts(
        batch, [&] { return Folded(heads.Tokens(0, batch.continued), weights, call); },
        [&] { return Expanded(heads.Tokens(batch.continued, batch.size()), weights, call); });
    return Project(mixed.flatten(1), weights.output, call.runtime);
  }

  const int64_t hidden_;
  const int64_t heads_;
  const int64_t plain_dim_;  // of a query or key head, before its rotary part
  const int64_t rotary_dim_;
  const int64_t value_dim_;
  const int64_t rank_;
  const int64_t query_rank_;  // 0 if the queries have no latent of their own
  const double scale_;        // of the scores
  double epsilon_ = kLatentEpsilon;
  std::shared_ptr<const Indexer> indexer_;  // may be null

  std::vector<ExpectedLinear> down_;
  ExpectedWeight query_norm_;
  ExpectedLinear query_up_;
  ExpectedWeight norm_;
  ExpectedLinear up_;
  ExpectedLinear output_;
};

const bool kLatentAttention = RegisterBlock<LatentAttention>("latent-attention");

}  // namespace
}  // namespace winnow
