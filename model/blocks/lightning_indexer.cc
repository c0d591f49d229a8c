// The indexer of DeepSeek Sparse Attention (arXiv 2512.02556), whose queries come from the latent
// of the attention's own. It has three forms:
//
// - "halves" chooses single tokens, and turns the start of each head in pairs (i, i + half).
// - "neighbours" does the same with pairs of neighbours.
// - "pooled" has no rotary positions. It chooses pools, each by a gated mean of its tokens' keys.
//
// A layer that `indexer_types` calls "shared" has no indexer, and reuses the last one's choices.

#include <ATen/ops/layer_norm.h>

#include "checkpoint/family/config_values.h"
#include "model/parts/indexer.h"
#include "ops/linear.h"

namespace winnow {
namespace {

constexpr double kKeyEpsilon = 1e-6;

bool ReusesChoices(const BlockSetting& setting) {
  const Json& json = setting.json;
  const int layers = setting.config.layers;
  if (!Given(json, "indexer_types") ||
      LayerEntry(json, "indexer_types", setting.layer, layers, {"full", "shared"}) == "full") {
    return false;
  }
  if (setting.layer == 0 ||
      (Given(json, "layer_types") &&
       ListMember(json, "layer_types").size() >= static_cast<size_t>(setting.layer) &&
       json["layer_types"][setting.layer - 1] == "linear_attention")) {
    throw InputError("indexer_types: layer ", setting.layer,
                     " is 'shared', but it does not follow a layer of sparse attention");
  }
  return true;
}

class LightningIndexer : public Indexer {
 public:
  explicit LightningIndexer(const BlockSetting& setting)
      : Indexer(setting.module, "its attention has an indexer"),
        pooled_(setting.form == "pooled"),
        interleaved_(setting.form == "neighbours") {
    const Json& json = setting.json;
    const Extent pool = pooled_ ? ExtentOf(json, "index_kpool") : Extent::Fixed(1);
    const int64_t count =
        pooled_ ? PoolsWithin(json, "index_topk", "index_kpool") : Count(json, "index_topk");
    set_shape({pool.size, count});
    if (ReusesChoices(setting)) return;

    const Extent hidden{setting.config.hidden, "hidden_size"};
    const Extent heads = ExtentOf(json, "index_n_heads");
    const Extent head = ExtentOf(json, "index_head_dim");
    if (head.size < 2 * setting.config.attention.rope.frequencies.numel())
      throw InputError("index_head_dim ", head.size, " is below qk_rope_head_dim");
    set_shape({pool.size, count, (pooled_ ? 2 : 1) * head.size, heads.size * head.size});
    to_queries_ = Expect("wq_b.weight", {heads * head, ExtentOf(json, "q_lora_rank")});
    to_weights_ = Expect("weights_proj.weight", {heads, hidden});
    to_key_ = Expect("wk.weight", {head, hidden});
    key_gain_ = Expect("k_norm.weight", {head});
    key_bias_ = Expect("k_norm.bias", {head});
    if (!pooled_) return;
    to_gates_ = Expect("index_kpool_compress_gate", {head, hidden});
    gate_bias_ = Expect("index_kpool_compress_ape", {pool, head});
  }

  IndexerFunctions Load(const LayerSource& source) const override {
    if (shape().entry_size == 0) return {};
    const at::ScalarType type = source.runtime.dtype;
    const auto entries = [this, to_key = source.Matrix(to_key_), gain = source.In(key_gain_, type),
                          bias = source.In(key_bias_, type), to_gates = source.Matrix(to_gates_)](
                             const Tensor& x, const BlockCall& call) {
      const Tensor key =
          at::layer_norm(Linear(x, to_key, call.runtime), gain.sizes(), gain, bias, kKeyEpsilon);
      if (pooled_) return at::cat({key, Linear(x, to_gates, call.runtime)}, 1);
      return Turned(key.unsqueeze(1), call).squeeze(1);
    };
    const auto keys = [this, bias = source.In(gate_bias_, AccumulationType(type))](
                          const Tensor& history, const BlockCall& /*call*/) {
      if (!pooled_) return history;
      const std::vector<Tensor> parts = history.unflatten(0, {-1, shape().pool}).chunk(2, 2);
      return ((parts[1] + bias).softmax(1) * parts[0]).sum(1);
    };
    const auto queries = [this, to_queries = source.Matrix(to_queries_),
                          to_weights = source.Matrix(to_weights_)](
                             const Tensor& x, const Tensor& latent, const BlockCall& call) {
      const Tensor heads =
          Linear(latent, to_queries, call.runtime).unflatten(1, {to_weights.size(0), -1});
      return IndexerFunctions::Queries{pooled_ ? heads : Turned(heads, call),
                                       Linear(x, to_weights, call.runtime)};
    };
    return {entries, keys, queries};
  }

 private:
  Tensor Turned(const Tensor& heads, const BlockCall& call) const {
    return Rotated(heads, call.batch.rotary, 0, interleaved_);
  }

  const bool pooled_;
  const bool interleaved_;

  ExpectedWeight to_queries_;
  ExpectedWeight to_weights_;
  ExpectedWeight to_key_;
  ExpectedWeight key_gain_;
  ExpectedWeight key_bias_;
  ExpectedWeight to_gates_;
  ExpectedWeight gate_bias_;  // for each place in a pool
};

const bool kLightningIndexer = RegisterBlock<LightningIndexer>("lightning");

}  // namespace
}  // namespace winnow
