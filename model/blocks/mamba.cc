// Mamba-2 (arXiv 2405.21060): a short causal convolution, a state-space scan and a gated norm. The
// scan is linear attention whose state decays: C is the query, B the key, and the input times the
// time step the value. The form, "nemotron" or "granite", says what the config's keys are called.

#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include "checkpoint/family/config_values.h"
#include "model/parts/recurrence.h"
#include "ops/norm.h"

namespace winnow {
namespace {

struct MambaKeys {
  const char* heads;
  const char* head_dim;
  const char* groups;  // of the heads that share B and C
  const char* state;
  const char* kernel;
  const char* convolution_bias;
  const char* projection_bias;
  bool norm_by_group;  // whether the gated norm takes each group alone
};

constexpr MambaKeys kNemotronKeys = {
    "mamba_num_heads", "mamba_head_dim", "n_groups", "ssm_state_size",
    "conv_kernel",     "use_conv_bias",  "use_bias", true};
constexpr MambaKeys kGraniteKeys = {"mamba_n_heads",   "mamba_d_head", "mamba_n_groups",
                                    "mamba_d_state",   "mamba_d_conv", "mamba_conv_bias",
                                    "mamba_proj_bias", false};

std::vector<double> ReadStepLimits(const Json& json) {
  auto limits =
      Find<std::vector<double>>(json, "time_step_limit").value_or(std::vector<double>{0, INFINITY});
  if (limits.size() != 2 || !(limits[0] <= limits[1]))
    throw InputError("'time_step_limit' must be a least and a greatest time step");
  if (limits[1] > std::numeric_limits<float>::max()) limits[1] = INFINITY;
  return limits;
}

class Mamba : public Block {
 public:
  explicit Mamba(const BlockSetting& setting)
      : Block(setting.module, "its layer is of Mamba"),
        hidden_(setting.config.hidden),
        step_limits_(ReadStepLimits(setting.json)) {
    const Json& json = setting.json;
    const MambaKeys& keys = setting.form == "nemotron" ? kNemotronKeys : kGraniteKeys;
    const Extent hidden{hidden_, "hidden_size"};
    const Extent heads = ExtentOf(json, keys.heads);
    const Extent head = ExtentOf(json, keys.head_dim);
    const Extent groups = ExtentOf(json, keys.groups);
    const Extent state = ExtentOf(json, keys.state);
    const Extent kernel = ExtentOf(json, keys.kernel);
    if (heads.size % groups.size != 0)
      throw InputError(keys.heads, " ", heads.size, " is not a multiple of ", keys.groups, " ",
                       groups.size);
    const Extent inner = heads * head;
    const Extent channels = inner + Extent::Fixed(2) * groups * state;
    shape_ = {.channels = channels.size,
              .kernel = kernel.size,
              .state = {heads.size, state.size, head.size},
              .first_channel = inner.size};
    groups_ = groups.size;
    norm_groups_ = keys.norm_by_group ? groups.size : 1;

    const std::string bias_key = KeyIfOn(json, keys.projection_bias);
    input_ = ExpectLinear("in_proj", inner + channels + heads, hidden, bias_key);
    convolution_ = Expect("conv1d.weight", {channels, Extent::Fixed(1), kernel});
    if (Flag(json, keys.convolution_bias)) convolution_bias_ = Expect("conv1d.bias", {channels});
    log_rates_ = Expect("A_log", {heads});
    step_bias_ = Expect("dt_bias", {heads});
    skip_ = Expect("D", {heads});
    gain_ = Expect("norm.weight", {inner});
    output_ = ExpectLinear("out_proj", hidden, inner, bias_key);
  }

  bool is_recordable() const override { return false; }

  std::vector<CachedTensor> Cache(int64_t /*positions*/, at::ScalarType dtype) const override {
    return shape_.Cache(dtype);
  }

  BlockMemory Memory(const Runtime& runtime) const override {
    return {.token_numbers = 3 * hidden_ + 5 * shape_.channels,
            .workspace_bytes = shape_.WorkspaceBytes(2 * shape_.channels, runtime)};
  }

  BlockFunction Load(const LayerSource& source) const override {
    const at::ScalarType type = AccumulationType(source.runtime.dtype);
    return std::bind_front(
        &Mamba::Run, this,
        Weights{source.Joined({input_}),
                Convolution::Load(source, {convolution_}, convolution_bias_),
                -source.In(log_rates_, type).exp().unsqueeze(1), source.In(step_bias_, type),
                source.In(skip_, type).unsqueeze(1),
                source.In(gain_, type).view({norm_groups_, -1}), source.Joined({output_})});
  }

 private:
  struct Weights {
    Projection input;  // to the output's gates, the channels and the time steps
    Convolution convolution;
    // The next four are in the accumulation type.
    Tensor rates;      // [heads, 1]: the log decay per unit of time
    Tensor step_bias;  // [heads]
    Tensor skip;       // [heads, 1]: how much of a head's input goes round the scan
    Tensor gain;       // [norm groups, size]
    Projection output;
  };

  Tensor Run(const Weights& weights, const Tensor& x, const BlockCall& call) const {
    const int64_t heads = shape_.state[0];
    const int64_t inner = shape_.first_channel;
    const int64_t shared = groups_ * shape_.state[1];
    const auto by_head = [&](const Tensor& flat) {
      return flat.unflatten(1, {groups_, 1, -1})
          .expand({-1, -1, heads / groups_, -1})
          .flatten(1, 2);
    };
    const auto finish = [&](const Tensor& rows, const Tensor& convolved, const Scan& scan) {
      const std::vector<Tensor> parts =
          at::silu(convolved).split_with_sizes({inner, shared, shared}, 1);
      const Tensor input = parts[0].unflatten(1, {heads, -1});
      const Tensor steps = at::softplus(rows.slice(1, -heads) + weights.step_bias)
                               .clamp(step_limits_[0], step_limits_[1])
                               .unsqueeze(2);
      const Tensor reads =
          scan({by_head(parts[2]), by_head(parts[1]), input * steps, steps * weights.rates});
      const Tensor gated =
          (reads + input * weights.skip).flatten(1) * at::silu(rows.slice(1, 0, inner));
      return RmsNormPlain(gated.unflatten(1, {norm_groups_, -1}), weights.gain,
                          call.config.norm_epsilon)
          .flatten(1);
    };
    return Project(RunRecurrence(Project(x, weights.input, call.runtime), shape_,
                                 weights.convolution, call, finish),
                   weights.output, call.runtime);
  }

  const int64_t hidden_;
  const std::vector<double> step_limits_;
  RecurrenceShape shape_{};
  int64_t groups_ = 1;
  int64_t norm_groups_ = 1;

  ExpectedLinear input_;
  ExpectedWeight convolution_;
  ExpectedWeight convolution_bias_;
  ExpectedWeight log_rates_;
  ExpectedWeight step_bias_;
  ExpectedWeight skip_;
  ExpectedWeight gain_;
  ExpectedLinear output_;
};

const bool kMamba = RegisterBlock<Mamba>("mamba");

}  // namespace
}  // namespace winnow
