// Qwen's connection to several residual streams. Each stream is normalised on its own, and a block
// reads their mean, with a gate on every number. It writes to each stream with a gain. In the form
// "read" it gives only that mean, for a model's ending.

#include <ATen/ops/silu.h>

#include "checkpoint/family/config_values.h"
#include "model/layer_source.h"
#include "ops/linear.h"
#include "ops/norm.h"
#include "ops/sigmoid.h"

namespace winnow {
namespace {

class GatedResidual : public Connection {
 public:
  explicit GatedResidual(const BlockSetting& setting)
      : Connection(setting.module, setting.config.model_type + " has several residual streams") {
    const Extent streams{setting.config.streams, "hc_count"};
    const Extent all = streams * Extent{setting.config.hidden, "hidden_size"};
    const Extent rank = ExtentOf(setting.json, "hc_lowrank");
    norm_ = Expect("hc_norm.weight", {all});
    down_ = Expect("input_mix_weight_down.weight", {rank, all});
    up_ = Expect("input_mix_weight_up.weight", {all, rank});
    if (setting.form != "read") to_gains_ = Expect("block_inject_weight.weight", {streams, all});
  }

  TapFunction Load(const LayerSource& source) const override {
    return
        [gain = source.Gain(norm_).view({source.config.streams, -1}), down = source.Matrix(down_),
         up = source.Matrix(up_), to_gains = source.Matrix(to_gains_),
         epsilon = source.config.norm_epsilon](const Tensor& stream, const Runtime& runtime) {
          const int64_t streams = gain.size(0);
          const Tensor normed =
              RmsNormPlain(stream.unflatten(1, gain.sizes()), gain, epsilon).flatten(1);
          const Tensor gates =
              Sigmoid(Linear(at::silu(Linear(normed, down, runtime) / streams), up, runtime));
          Tap tap{(gates * normed).unflatten(1, gain.sizes()).mean(1)};
          if (to_gains.defined())
            tap.gains = Sigmoid(Linear(normed, to_gains, runtime) / streams) * 2;
          return tap;
        };
  }

 private:
  ExpectedWeight norm_;
  ExpectedWeight down_;
  ExpectedWeight up_;
  ExpectedWeight to_gains_;
};

const bool kGatedResidual = RegisterBlock<GatedResidual>("gated-residual");

}  // namespace
}  // namespace winnow
