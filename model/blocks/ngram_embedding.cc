// Qwen's per-layer embedding of n-grams. It takes all the residual streams as they are. Each stream
// gets the n-grams' value, gated by how well it matches their key, and a dilated convolution of
// that.

#include <cmath>
#include <set>

#include <ATen/ops/silu.h>

#include "checkpoint/family/config_values.h"
#include "model/parts/ngram_table.h"
#include "model/parts/recurrence.h"
#include "ops/norm.h"
#include "ops/sigmoid.h"

namespace winnow {
namespace {

// The config counts layers from 1 here.
int TablesBefore(const BlockSetting& setting) {
  const auto listed = Get<std::vector<int>>(setting.json, "ple_layer_ids");
  const std::set<int> layers(listed.begin(), listed.end());
  return static_cast<int>(std::distance(layers.begin(), layers.find(setting.layer + 1)));
}

class NgramEmbedding : public Block {
 public:
  explicit NgramEmbedding(const BlockSetting& setting)
      : Block(setting.module, "ple_layer_ids lists its layer"),
        table_(setting.json, TablesBefore(setting), *this) {
    const Extent hidden{setting.config.hidden, "hidden_size"};
    const Extent all = Extent{setting.config.streams, "hc_count"} * hidden;
    const Extent kernel = ExtentOf(setting.json, "ple_conv_kernel_size");
    shape_ = {
        .channels = all.size, .kernel = kernel.size, .dilation = Count(setting.json, "ngram_size")};
    maps_ = {ExpectLinear("key_proj", all, table_.size()),
             ExpectLinear("value_proj", hidden, table_.size())};
    key_norm_ = Expect("norm_key.weight", {all});
    query_norm_ = Expect("norm_query.weight", {all});
    convolution_norm_ = Expect("norm_conv.weight", {all});
    convolution_ = Expect("conv1d.weight", {all, Extent::Fixed(1), kernel});
  }

  bool is_recordable() const override { return false; }

  std::vector<CachedTensor> Cache(int64_t /*positions*/, at::ScalarType dtype) const override {
    std::vector<CachedTensor> cache = shape_.Cache(dtype);
    cache.push_back(table_.Cache());
    return cache;
  }

  BlockMemory Memory(const Runtime& runtime) const override {
    return {.token_numbers = 8 * shape_.channels + 2 * table_.size().size,
            .workspace_bytes = shape_.WorkspaceBytes(shape_.channels, runtime)};
  }

  BlockFunction Load(const LayerSource& source) const override {
    const auto by_stream = [&](const ExpectedWeight& norm) {
      return source.Gain(norm).view({source.config.streams, -1});
    };
    return std::bind_front(&NgramEmbedding::Run, this,
                           Weights{table_.Load(source), source.Joined(maps_), by_stream(key_norm_),
                                   by_stream(query_norm_), by_stream(convolution_norm_),
                                   Convolution::Load(source, {convolution_})});
  }

 private:
  struct Weights {
    BlockFunction look_up;
    Projection maps;  // to a key for each stream, and then one value
    // The next three are [streams, hidden].
    Tensor key_norm;
    Tensor query_norm;
    Tensor convolution_norm;
    Convolution convolution;
  };

  Tensor Run(const Weights& weights, const Tensor& streams, const BlockCall& call) const {
    const auto normed = [&](const Tensor& flat, const Tensor& gain) {
      return RmsNormPlain(flat.unflatten(1, gain.sizes()), gain, call.config.norm_epsilon);
    };
    const Tensor mapped = Project(weights.look_up(streams, call), weights.maps, call.runtime);
    const Tensor match = (normed(mapped.slice(1, 0, shape_.channels), weights.key_norm) *
                          normed(streams, weights.query_norm))
                             .sum(2, /*keepdim=*/true) /
                         std::sqrt(call.config.hidden);
    const Tensor gates = Sigmoid(match.abs().clamp_min(1e-6).sqrt() * match.sign());
    const Tensor values = (gates * mapped.slice(1, shape_.channels).unsqueeze(1)).flatten(1);
    return values + RunRecurrence(normed(values, weights.convolution_norm).flatten(1), shape_,
                                  weights.convolution, call,
                                  [](const Tensor& /*rows*/, const Tensor& convolved,
                                     const Scan& /*scan*/) { return at::silu(convolved); });
  }

  NgramTable table_;
  RecurrenceShape shape_{};
  std::vector<ExpectedLinear> maps_;
  ExpectedWeight key_norm_;
  ExpectedWeight query_norm_;
  ExpectedWeight convolution_norm_;
  ExpectedWeight convolution_;
};

const bool kNgramEmbedding = RegisterBlock<NgramEmbedding>("ngram-embedding");

}  // namespace
}  // namespace winnow
