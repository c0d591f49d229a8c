// Softmax attention with grouped key heads, in all its families' variations.

#include <cmath>

#include "checkpoint/family/config_values.h"
#include "model/parts/indexer.h"
#include "ops/autograd.h"
#include "ops/norm.h"
#include "ops/sigmoid.h"
#include "ops/workspace.h"

namespace winnow {
namespace {

class Attention : public Block {
 public:
  explicit Attention(const BlockSetting& setting)
      : Block(setting),
        family_(setting.config.family->attention),
        own_rotary_(setting.config.family->per_layer),
        heads_(own_rotary_ ? ReadAttention(setting.json, family_, setting.config.hidden)
                           : setting.config.attention),
        hidden_(setting.config.hidden) {
    const Json& json = setting.json;
    rule_.scale = setting.config.family->multipliers ? Positive(json, "attention_multiplier")
                                                     : 1 / std::sqrt(heads_.head_dim);
    ReadReach(setting);
    if (family_.qk_norm_key.empty() || Flag(json, family_.qk_norm_key)) qk_norm_ = family_.qk_norm;
    if (own_rotary_ && heads_.pair_order.defined())
      throw InputError("a partial_rotary_factor needs the rope_type 'proportional' in this family");
    if (Given(json, family_.clip_key)) clip_ = Positive(json, family_.clip_key);
    ExpectWeights(json);
    indexer_ = MakePart<Indexer>(family_.indexer, json, setting.config, setting.layer);
    if (indexer_) Include(*indexer_);
  }

  bool is_recordable() const override { return !indexer_; }
  int64_t reused_choices() const override { return indexer_ ? indexer_->reused_choices() : 0; }

  // The keys, and the values.
  std::vector<CachedTensor> Cache(int64_t positions, at::ScalarType dtype) const override {
    std::vector<CachedTensor> cache(2, {{heads_.kv_heads, positions, heads_.head_dim}, dtype});
    if (indexer_) indexer_->AddCache(positions, dtype, cache);
    return cache;
  }

  BlockMemory Memory(const Runtime& runtime) const override {
    const int64_t queries = int64_t{heads_.heads} * heads_.head_dim;
    const int64_t qkv = queries + int64_t{2} * heads_.kv_heads * heads_.head_dim;
    const bool lean = runtime.tuned && runtime.dtype == at::kFloat && runtime.cpu_kernels();
    const bool windowed = family_.sinks || rule_.window > 0;
    BlockMemory memory{
        .token_numbers =
            3 * hidden_ + qkv + (lean ? 3 : 6) * queries + (family_.gated ? qkv + 3 * queries : 0),
        .workspace_bytes = windowed ? 16 * WindowScoresAtOnce(runtime.on_device()) : 0};
    if (indexer_) indexer_->AddMemory(runtime, memory);
    return memory;
  }

  int64_t MixingProducts(int64_t earlier) const override {
    const int64_t reach = std::max(rule_.window, rule_.chunk);
    return std::min(earlier, reach > 0 ? reach : earlier) * 2 * heads_.heads * heads_.head_dim +
           (indexer_ ? indexer_->MixingProducts(earlier) : 0);
  }

  BlockFunction Load(const LayerSource& source) const override {
    Weights weights{source.Joined(qkv_), source.Joined({output_}), LoadNorm(source), rule_};
    weights.rule.sinks = source.In(sinks_, at::kFloat);
    if (own_rotary_) weights.frequencies = heads_.rope.frequencies.to(source.runtime.device);
    if (family_.value_norm)
      weights.value_gain = at::zeros({heads_.head_dim}, source.runtime.options()) + 1;
    if (indexer_) weights.indexer = indexer_->Load(source);
    return std::bind_front(&Attention::Run, this, std::move(weights));
  }

 private:
  struct Weights {
    Projection qkv;
    Projection output;
    QkNorm norm;  // a gain for each head is in the config's pair order
    AttentionRule rule;
    Tensor frequencies;  // of its rotary pairs, if they are its own
    Tensor value_gain;   // ones, if the values have a norm
    IndexerFunctions indexer;
  };

  void ReadReach(const BlockSetting& setting) {
    const Json& json = setting.json;
    if (Given(json, family_.window_key)) rule_.window = Count(json, family_.window_key);
    switch (family_.reach) {
      case Reach::kSameInAll:
        return;
      case Reach::kWindows:
        if (!IsOfLayerType(json, setting.layer, setting.config.layers, "sliding_attention")
                 .value_or(setting.layer % 2 == 0)) {
          rule_.window = 0;
        }
        return;
      case Reach::kChunks:
        return ReadChunks(json, setting.layer, setting.config.layers);
    }
  }

  void ReadChunks(const Json& json, int layer, int layers) {
    // Despite its name, a 1 marks a layer that has rotary positions.
    const auto marks = Find<std::vector<int>>(json, "no_rope_layers").value_or(std::vector<int>());
    if (!marks.empty() && std::ssize(marks) < layers)
      throw InputError("'no_rope_layers' has ", marks.size(), " entries for ", layers, " layers");
    const int interval = Count(json, "no_rope_layer_interval", 4);
    rotary_ = marks.empty() ? (layer + 1) % interval != 0 : marks[layer] != 0;
    if (IsOfLayerType(json, layer, layers, "chunked_attention").value_or(rotary_) &&
        Given(json, "attention_chunk_size")) {
      rule_.chunk = Count(json, "attention_chunk_size");
    }
    // The first releases have a number here.
    const Json& tuning = Member(json, "attn_temperature_tuning");
    if (tuning.is_number() ? tuning != 0 : Flag(json, "attn_temperature_tuning")) {
      temperature_ = Find<double>(json, "attn_scale").value_or(0.1);
      temperature_step_ = Count(json, "floor_scale", 8192);
    }
  }

  void ExpectWeights(const Json& json) {
    const std::string qkv_bias = KeyIfOn(json, family_.qkv_bias_key);
    const Extent hidden{hidden_, "hidden_size"};
    const Extent heads{heads_.heads, "num_attention_heads"};
    const Extent head{heads_.head_dim, "head_dim"};
    const Extent queries = heads * head;
    const Extent keys = Extent{heads_.kv_heads, "num_key_value_heads"} * head;
    qkv_ = {ExpectLinear("q_proj", family_.gated ? Extent::Fixed(2) * queries : queries, hidden,
                         qkv_bias),
            ExpectLinear("k_proj", keys, hidden, qkv_bias)};
    const bool keys_as_values = Flag(json, family_.keys_as_values_key);
    qkv_.push_back(keys_as_values ? ExpectedLinear(qkv_.back())
                                  : ExpectLinear("v_proj", keys, hidden, qkv_bias));
    output_ = ExpectLinear(family_.output, hidden, queries, KeyIfOn(json, family_.output_bias_key));
    if (family_.sinks) sinks_ = Expect("sinks", {heads});
    const auto expect_norms = [&](const Extent& of_queries, const Extent& of_keys) {
      query_norm_ = Expect(family_.query_norm + ".weight", {of_queries});
      key_norm_ = Expect(family_.key_norm + ".weight", {of_keys});
    };
    switch (qk_norm_) {
      case QkNormSpan::kEachHead:
        return expect_norms(head, head);
      case QkNormSpan::kAllHeads:
        return expect_norms(queries, keys);
      case QkNormSpan::kNone:
      case QkNormSpan::kEachHeadWithoutGain:
        return;
    }
  }

  QkNorm LoadNorm(const LayerSource& source) const {
    const double epsilon = source.config.norm_epsilon;
    if (qk_norm_ == QkNormSpan::kEachHeadWithoutGain) {
      // The model has it after the rotation, which changes a head's length only by this factor.
      const double stretch = heads_.rope.scale;
      const Tensor gain = at::zeros({heads_.head_dim}, source.runtime.options()) + 1 / stretch;
      return {gain, gain, epsilon / (stretch * stretch)};
    }
    const auto gain = [&](const ExpectedWeight& weight) {
      const Tensor loaded = source.Gain(weight);
      const bool reorder = qk_norm_ == QkNormSpan::kEachHead && heads_.pair_order.defined();
      return reorder ? loaded.index_select(0, heads_.pair_order.to(loaded.device())) : loaded;
    };
    return {gain(query_norm_), gain(key_norm_), epsilon};
  }

  // In place: all that stands between the projection and the scores.
  void Prepare(const Qkv& qkv, const Weights& weights, const Batch& batch,
               const Runtime& runtime) const {
    QkNorm norm = weights.norm;
    if (family_.value_norm)
      qkv.value().copy_(RmsNorm(qkv.value(), weights.value_gain, norm.epsilon, runtime));
    if (qk_norm_ == QkNormSpan::kAllHeads) {
      qkv.query().copy_(RmsNorm(qkv.query(), norm.query, norm.epsilon, runtime));
      qkv.key().copy_(RmsNorm(qkv.key(), norm.key, norm.epsilon, runtime));
      norm = {};
    }
    if (clip_ > 0) qkv.joined.clamp_(-clip_, clip_);
    if (own_rotary_) {
      NormAndRotate(
          qkv, norm,
          RotaryAt(batch.places.positions, weights.frequencies, heads_.rope.scale, runtime.dtype),
          runtime);
    } else if (rotary_) {
      if (batch.pair_order.defined()) {
        const Tensor heads = qkv.joined.narrow(1, 0, qkv.heads + qkv.kv_heads);
        heads.copy_(KeptForBackward(heads).gather(2, batch.pair_order.expand(heads.sizes())));
      }
      NormAndRotate(qkv, norm, batch.rotary, runtime);
    } else if (temperature_ != 0) {
      const Tensor steps =
          (batch.places.positions + 1).floor_divide(temperature_step_).to(at::kDouble);
      qkv.query().mul_(
          (steps.log1p() * temperature_ + 1).to(AccumulationType(runtime.dtype)).view({-1, 1, 1}));
    }
  }

  Tensor Run(const Weights& weights, const Tensor& x, const BlockCall& call) const {
    const Batch& batch = call.batch;
    const Runtime& runtime = call.runtime;
    Qkv qkv{Project(x, weights.qkv, runtime).unflatten(1, {-1, heads_.head_dim}), heads_.heads,
            heads_.kv_heads};
    Tensor gates;
    if (family_.gated) {
      gates = Sigmoid(qkv.joined.slice(1, 1, 2 * qkv.heads, 2));
      qkv.joined = at::cat(
          {qkv.joined.slice(1, 0, 2 * qkv.heads, 2), qkv.joined.slice(1, 2 * qkv.heads)}, 1);
    }
    Prepare(qkv, weights, batch, runtime);
    const CachedKv cache = call.cache.empty() ? CachedKv() : CachedKv{call.cache[0], call.cache[1]};
    if (!call.cache.empty()) StoreInCache(qkv, cache, batch.places);

    const ChosenKeys chosen =
        indexer_ ? indexer_->Choose(weights.indexer, x, {}, call) : ChosenKeys();
    Tensor mixed = ForBothParts(
        batch,
        [&] {
          return AttendToCache(qkv.Tokens(0, batch.continued), cache, chosen, weights.rule, call);
        },
        [&] {
          return AttendWithin(qkv.Tokens(batch.continued, batch.size()), chosen, weights.rule,
                              call);
        });
    if (gates.defined()) mixed = mixed * gates;
    return Project(mixed.flatten(1), weights.output, runtime);
  }

  const AttentionFamily& family_;
  const bool
      own_rotary_;  // whether its heads and their rotary positions may differ from the model's
  const AttentionConfig heads_;
  const int64_t hidden_;
  AttentionRule rule_;  // without its sinks, which are weights
  QkNormSpan qk_norm_ = QkNormSpan::kNone;
  double clip_ = 0;  // bounds the queries, keys and values, unless it is 0
  bool rotary_ = heads_.rotary;
  // Where there are no rotary positions, the query at position p is multiplied by
  // 1 + temperature * log(1 + floor((p + 1) / temperature_step)).
  double temperature_ = 0;
  int temperature_step_ = 1;
  std::shared_ptr<const Indexer> indexer_;  // may be null

  std::vector<ExpectedLinear> qkv_;
  ExpectedLinear output_;
  ExpectedWeight sinks_;
  ExpectedWeight query_norm_;
  ExpectedWeight key_norm_;
};

const bool kAttention = RegisterBlock<Attention>("attention");

}  // namespace
}  // namespace winnow
