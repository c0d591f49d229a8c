// The indexer of Qwen's sparse attention. A pool's key is the mean of its tokens' keys, normalised
// and turned to the pool's first position. All heads weigh the same.

#include "checkpoint/family/config_values.h"
#include "model/parts/indexer.h"
#include "ops/linear.h"
#include "ops/norm.h"

namespace winnow {
namespace {

class MeanIndexer : public Indexer {
 public:
  explicit MeanIndexer(const BlockSetting& setting)
      : Indexer(setting.module, "its attention has an indexer") {
    const Json& json = setting.json;
    const Extent heads = ExtentOf(json, "indexer_n_heads");
    const Extent head = ExtentOf(json, "indexer_head_dim");
    if (Count(json, "indexer_kv_heads") != 1) throw InputError("'indexer_kv_heads' must be 1");
    if (head.size < 2 * setting.config.attention.rope.frequencies.numel())
      throw InputError("indexer_head_dim ", head.size, " is below the part of a head that turns");
    set_shape({Count(json, "indexer_compress_ratio"),
               PoolsWithin(json, "indexer_budget", "indexer_compress_ratio"), head.size,
               heads.size * head.size});
    projection_ = Expect("index_qk_proj.weight", {(heads + Extent::Fixed(1)) * head,
                                                  {setting.config.hidden, "hidden_size"}});
    query_norm_ = Expect("q_layernorm.weight", {head});
    key_norm_ = Expect("k_layernorm.weight", {head});
  }

  IndexerFunctions Load(const LayerSource& source) const override {
    const std::vector<Tensor> maps =
        source.Matrix(projection_).split_with_sizes({shape().query_size, shape().entry_size});
    const auto entries = [to_key = maps[1]](const Tensor& x, const BlockCall& call) {
      return Linear(x, to_key, call.runtime);
    };
    const auto keys = [pool = shape().pool, gain = source.Gain(key_norm_)](const Tensor& history,
                                                                           const BlockCall& call) {
      const Tensor means = history.unflatten(0, {-1, pool}).mean(1, /*keepdim=*/true);
      return NormedAndTurned(means, gain, PoolStarts(history, pool), call).squeeze(1);
    };
    const auto queries = [to_queries = maps[0], gain = source.Gain(query_norm_)](
                             const Tensor& x, const Tensor& /*latent*/, const BlockCall& call) {
      const Tensor heads = Linear(x, to_queries, call.runtime).unflatten(1, {-1, gain.numel()});
      return IndexerFunctions::Queries{
          NormedAndTurned(heads, gain, call.batch.places.positions, call),
          x.new_ones({x.size(0), heads.size(1)})};
    };
    return {entries, keys, queries};
  }

 private:
  static Tensor NormedAndTurned(const Tensor& heads, const Tensor& gain, const Tensor& positions,
                                const BlockCall& call) {
    return Rotated(RmsNorm(heads, gain, call.config.norm_epsilon, call.runtime),
                   call.config.attention.rope.At(positions, call.runtime.dtype), 0,
                   /*interleaved=*/false);
  }

  ExpectedWeight projection_;  // to the queries, and then the key
  ExpectedWeight query_norm_;
  ExpectedWeight key_norm_;
};

const bool kMeanIndexer = RegisterBlock<MeanIndexer>("mean");

}  // namespace
}  // namespace winnow
