// Kimi Delta Attention (arXiv 2510.26692): a gated delta rule in which each channel of a key decays
// at its own rate. The decays and the output's gates come through low-rank projections. In the form
// "bounded", which is GLM's, `linear_lower_bound` may bound the logarithm of a decay.

#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include "checkpoint/family/config_values.h"
#include "model/parts/recurrence.h"
#include "ops/norm.h"

namespace winnow {
namespace {

class KimiDelta : public Block {
 public:
  explicit KimiDelta(const BlockSetting& setting)
      : Block(setting.module, "its layer is of linear attention"), hidden_(setting.config.hidden) {
    const Json& json = setting.json;
    const Extent hidden{hidden_, "hidden_size"};
    const Extent heads = ExtentOf(json, "linear_num_heads");
    const Extent head = ExtentOf(json, "linear_head_dim");
    const Extent kernel = ExtentOf(json, "linear_conv_kernel_dim");
    const Extent one = Extent::Fixed(1);
    shape_ = {3 * heads.size * head.size, kernel.size, {heads.size, head.size, head.size}};
    for (const std::string part : {"q", "k", "v"}) {
      inputs_.push_back(ExpectLinear(part + "_proj", heads * head, hidden));
      convolutions_.push_back(Expect(part + "_conv1d.weight", {heads * head, one, kernel}));
    }
    inputs_.push_back(ExpectLinear("b_proj", heads, hidden));
    inputs_.push_back(ExpectLinear("f_a_proj", head, hidden));
    inputs_.push_back(ExpectLinear("g_a_proj", head, hidden));
    to_steps_ = ExpectLinear("f_b_proj", heads * head, head);
    to_gates_ = ExpectLinear("g_b_proj", heads * head, head);
    const bool bounded = setting.form == "bounded";
    if (bounded) least_log_decay_ = Find<double>(json, "linear_lower_bound");
    if (least_log_decay_ > 0) throw InputError("'linear_lower_bound' must not be above 0");
    log_rates_ = Expect("A_log", bounded ? std::vector{heads} : std::vector{one, one, heads, one});
    step_bias_ = Expect("dt_bias", {heads * head});
    gain_ = Expect("o_norm.weight", {head});
    output_ = ExpectLinear("o_proj", hidden, heads * head);
  }

  bool is_recordable() const override { return false; }

  std::vector<CachedTensor> Cache(int64_t /*positions*/, at::ScalarType dtype) const override {
    return shape_.Cache(dtype);
  }

  // The running sums of the decays are float64, and have a number for each channel.
  BlockMemory Memory(const Runtime& runtime) const override {
    return {.token_numbers = 3 * hidden_ + 4 * shape_.channels,
            .workspace_bytes = shape_.WorkspaceBytes(7 * shape_.channels, runtime)};
  }

  BlockFunction Load(const LayerSource& source) const override {
    const at::ScalarType type = AccumulationType(source.runtime.dtype);
    return std::bind_front(
        &KimiDelta::Run, this,
        Weights{source.Joined(inputs_), source.Joined({to_steps_}), source.Joined({to_gates_}),
                Convolution::Load(source, convolutions_),
                source.In(log_rates_, type).exp().view({-1, 1}), source.In(step_bias_, type),
                source.In(gain_, type), source.Joined({output_})});
  }

 private:
  struct Weights {
    Projection input;  // to the queries, keys, values and betas, and the two low-rank vectors
    Projection to_steps;
    Projection to_gates;
    Convolution convolution;
    // The next three are in the accumulation type.
    Tensor rates;      // [heads, 1]
    Tensor step_bias;  // [heads * head_dim]
    Tensor gain;       // [head_dim]
    Projection output;
  };

  // Returns each token's queries, keys, values, betas, time steps and output gates, side by side.
  Tensor Rows(const Weights& weights, const Tensor& x, const Runtime& runtime) const {
    const int64_t rank = shape_.state[1];
    const std::vector<Tensor> parts =
        Project(x, weights.input, runtime)
            .split_with_sizes({shape_.channels + shape_.state[0], rank, rank}, 1);
    return at::cat({parts[0], Project(parts[1].contiguous(), weights.to_steps, runtime),
                    Project(parts[2].contiguous(), weights.to_gates, runtime)},
                   1);
  }

  Tensor Run(const Weights& weights, const Tensor& x, const BlockCall& call) const {
    const int64_t heads = shape_.state[0];
    const int64_t size = shape_.state[1];
    const auto finish = [&](const Tensor& rows, const Tensor& convolved, const Scan& scan) {
      const std::vector<Tensor> parts =
          rows.split_with_sizes({shape_.channels, heads, heads * size, heads * size}, 1);
      const std::vector<Tensor> qkv = at::silu(convolved).unflatten(1, {3, heads, size}).unbind(1);
      const Tensor steps = (parts[2] + weights.step_bias).unflatten(1, {heads, size});
      const Tensor log_decay = least_log_decay_
                                   ? (steps * weights.rates).sigmoid() * *least_log_decay_
                                   : at::softplus(steps) * -weights.rates;
      const Tensor reads = scan({OfLength(qkv[0], 1 / std::sqrt(size)), OfLength(qkv[1], 1), qkv[2],
                                 log_decay, parts[1].sigmoid()});
      return RmsNormPlain(reads, weights.gain, call.config.norm_epsilon)
          .flatten(1)
          .mul_(parts[3].sigmoid());
    };
    return Project(
        RunRecurrence(Rows(weights, x, call.runtime), shape_, weights.convolution, call, finish),
        weights.output, call.runtime);
  }

  const int64_t hidden_;
  RecurrenceShape shape_{};
  std::optional<double> least_log_decay_;

  std::vector<ExpectedLinear> inputs_;
  ExpectedLinear to_steps_;
  ExpectedLinear to_gates_;
  std::vector<ExpectedWeight> convolutions_;
  ExpectedWeight log_rates_;
  ExpectedWeight step_bias_;
  ExpectedWeight gain_;
  ExpectedLinear output_;
};

const bool kKimiDelta = RegisterBlock<KimiDelta>("kimi-delta");

}  // namespace
}  // namespace winnow
