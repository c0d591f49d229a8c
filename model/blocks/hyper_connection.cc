// Manifold-constrained hyper-connections (arXiv 2512.24880). A block reads a weighted sum of the
// residual streams, and writes to each with a gain. The streams also mix, by a matrix whose rows
// and columns each sum to 1. All those weights depend on the token.

#include <ATen/ops/linear.h>

#include "checkpoint/family/config_values.h"
#include "model/layer_source.h"

namespace winnow {
namespace {

// In the form "read" it gives only the weighted sum, for a model's ending.
class HyperConnection : public Connection {
 public:
  explicit HyperConnection(const BlockSetting& setting)
      : Connection("", setting.config.model_type + " has several residual streams"),
        streams_(setting.config.streams),
        writes_(setting.form != "read"),
        rounds_(
            CheckCount(Get<int>(setting.json, "hc_sinkhorn_iters"), "hc_sinkhorn_iters", 1'000)),
        epsilon_(Positive(setting.json, "hc_eps")),
        norm_epsilon_(setting.config.norm_epsilon) {
    const Extent streams{streams_, "hc_mult"};
    const Extent outputs = writes_ ? (Extent::Fixed(2) + streams) * streams : streams;
    map_ = Expect(setting.module + "_fn",
                  {outputs, streams * Extent{setting.config.hidden, "hidden_size"}});
    bias_ = Expect(setting.module + "_base", {outputs});
    scales_ = Expect(setting.module + "_scale", {Extent::Fixed(writes_ ? 3 : 1)});
  }

  TapFunction Load(const LayerSource& source) const override {
    const at::ScalarType type = AccumulationType(source.runtime.dtype);
    // The reading, the gains and the mixing have a scale each.
    const Tensor bias = source.In(bias_, type);
    const Tensor which = at::arange(bias.numel(), bias.options().dtype(at::kLong))
                             .floor_divide(streams_)
                             .clamp_max(2);
    return std::bind_front(&HyperConnection::TapOf, this, source.In(map_, type),
                           source.In(scales_, type).index_select(0, which), bias);
  }

 private:
  // Sinkhorn's iteration, on [tokens, streams, streams].
  Tensor Balanced(const Tensor& logits) const {
    const auto normalised = [&](const Tensor& matrix, int64_t axis) {
      return matrix / matrix.sum(axis, /*keepdim=*/true).add_(epsilon_);
    };
    Tensor matrix = normalised(logits.softmax(2) + epsilon_, 1);
    for (int round = 1; round < rounds_; ++round) matrix = normalised(normalised(matrix, 2), 1);
    return matrix;
  }

  Tap TapOf(const Tensor& map, const Tensor& scales, const Tensor& bias, const Tensor& stream,
            const Runtime& runtime) const {
    const Tensor wide = stream.to(map.scalar_type());
    const Tensor inverse_size =
        wide.square().mean(1, /*keepdim=*/true).add_(norm_epsilon_).rsqrt_();
    const Tensor logits = at::linear(wide, map) * inverse_size * scales + bias;
    const Tensor shares = logits.slice(1, 0, streams_).sigmoid() + epsilon_;
    Tap tap{
        shares.unsqueeze(1).bmm(wide.unflatten(1, {streams_, -1})).squeeze(1).to(runtime.dtype)};
    if (!writes_) return tap;
    tap.gains = (logits.narrow(1, streams_, streams_).sigmoid() * 2).to(runtime.dtype);
    tap.mixing = Balanced(logits.slice(1, 2 * streams_).unflatten(1, {streams_, streams_}))
                     .to(runtime.dtype);
    return tap;
  }

  const int64_t streams_;
  const bool writes_;
  const int rounds_;
  const double epsilon_;
  const double norm_epsilon_;
  ExpectedWeight map_;
  ExpectedWeight bias_;
  ExpectedWeight scales_;
};

// A model's ending that takes the plain mean of the streams.
class MeanOfStreams : public Connection {
 public:
  explicit MeanOfStreams(const BlockSetting& setting) : Connection(setting) {}

  TapFunction Load(const LayerSource& source) const override {
    return [streams = source.config.streams](const Tensor& stream, const Runtime& /*runtime*/) {
      return Tap{stream.unflatten(1, {streams, -1}).mean(1)};
    };
  }
};

const bool kHyperConnection = RegisterBlock<HyperConnection>("hyper");
const bool kMeanOfStreams = RegisterBlock<MeanOfStreams>("mean");

}  // namespace
}  // namespace winnow
