// The usual last blocks of a layer: a dense network, a mixture of experts with an optional shared
// expert, and nothing at all.

#include "model/parts/feed_forward.h"

#include <absl/strings/str_cat.h>

#include "ops/linear.h"
#include "ops/sigmoid.h"

namespace winnow {
namespace {

class Dense : public Block {
 public:
  explicit Dense(const BlockSetting& setting)
      : Block("", absl::StrCat("it makes layer ", setting.layer, " dense")),
        network_(setting.config.family->dense,
                 {setting.config.dense_width, setting.config.family->dense_width_key},
                 setting.config, *this),
        memory_{.token_numbers =
                    3 * (int64_t{setting.config.hidden} + setting.config.dense_width)} {}

  bool mixes_tokens() const override { return false; }
  BlockMemory Memory(const Runtime& /*runtime*/) const override { return memory_; }

  BlockFunction Load(const LayerSource& source) const override {
    return [network = network_.Load(source)](const Tensor& all, const BlockCall& call) {
      return InSlices(all, call, [&](const Tensor& stream, const Tensor& x, int64_t /*first*/) {
        stream.add_(RunExpert(x, network, 0, call.runtime).mul_(call.config.residual_scale));
      });
    };
  }

 private:
  Network network_;
  BlockMemory memory_;
};

// Its router and routed experts are the layer's, since each variant has its own. If they work in a
// latent space, the projections to and from it are in the setting's module.
class MixtureOfExperts : public Block {
 public:
  explicit MixtureOfExperts(const BlockSetting& setting)
      : Block("", setting.config.model_type + " has a shared expert"),
        memory_(ExpertsMemory(setting.config, setting.layer)),
        has_table_(setting.config.HasTable(setting.layer)) {
    const ModelConfig& config = setting.config;
    if (config.latent > 0) ExpectLatent(setting);
    if (config.shared_width == 0) return;
    const SharedExpert& shared = config.family->moe.shared;
    const std::string keys =
        shared.width_key + (shared.count_key.empty() ? "" : " x " + shared.count_key);
    shared_ = Network(shared.name, {config.shared_width, keys}, config, *this);
    if (!shared.gate.empty())
      shared_gate_ = Expect(shared.gate, {Extent::Fixed(1), {config.hidden, "hidden_size"}});
  }

  bool mixes_tokens() const override { return false; }
  bool is_recordable() const override { return !has_table_; }
  BlockMemory Memory(const Runtime& /*runtime*/) const override { return memory_; }

  BlockFunction LoadInput(const LayerSource& source) const override {
    if (has_table_)
      return
          [](const Tensor& x, const BlockCall& call) { return WithTokens(x, call.batch.tokens); };
    if (source.config.latent == 0) return {};
    return [to_latent = source.Joined({to_latent_})](const Tensor& x, const BlockCall& call) {
      return at::cat({Project(x, to_latent, call.runtime), x}, 1);
    };
  }

  BlockFunction Load(const LayerSource& source) const override {
    Weights weights{shared_.Load(source), source.Matrix(shared_gate_)};
    if (source.config.latent > 0) weights.from_latent = source.Joined({from_latent_});
    return [weights = std::move(weights)](const Tensor& all, const BlockCall& call) {
      return InSlices(all, call, std::bind_front(&Weights::Add, &weights, std::cref(call)));
    };
  }

 private:
  struct Weights {
    ExpertBank shared;
    Tensor shared_gate;
    Projection from_latent;

    void Add(const BlockCall& call, const Tensor& stream, const Tensor& x,
             int64_t first_token) const {
      const ModelConfig& config = call.config;
      if (!shared.each.empty()) {
        const Tensor input = x.narrow(1, config.latent, config.hidden).contiguous();
        const Tensor out = RunExpert(input, shared, 0, call.runtime);
        if (shared_gate.defined()) out.mul_(Sigmoid(Linear(input, shared_gate, call.runtime)));
        stream.add_(out.mul_(config.residual_scale));
      }
      if (config.latent == 0) return AddRouted(stream, config.residual_scale, x, first_token, call);
      const Tensor sum = x.new_zeros({x.size(0), config.latent});
      AddRouted(sum, 1, x, first_token, call);
      stream.add_(Project(sum, from_latent, call.runtime).mul_(config.residual_scale));
    }
  };

  void ExpectLatent(const BlockSetting& setting) {
    const ModelConfig& config = setting.config;
    const std::string& key = config.family->moe.latent_key;
    const std::string bias_key = config.dense_bias ? config.family->dense_bias_key : "";
    const Extent hidden{config.hidden, "hidden_size"};
    WeightList maps(setting.module, key + " is given");
    to_latent_ = maps.ExpectLinear("fc1_latent_proj", {config.latent, key}, hidden, bias_key);
    from_latent_ = maps.ExpectLinear("fc2_latent_proj", hidden, {config.latent, key}, bias_key);
    Include(maps);
  }

  BlockMemory memory_;
  bool has_table_;
  Network shared_;
  ExpectedWeight shared_gate_;  // its sigmoid scales the shared expert's output
  ExpectedLinear to_latent_;
  ExpectedLinear from_latent_;
};

// Ends a layer that only mixes tokens, since a layer's last block must take each token alone.
class NoFeedForward : public Block {
 public:
  explicit NoFeedForward(const BlockSetting& setting) : Block(setting) {}

  bool mixes_tokens() const override { return false; }
  BlockMemory Memory(const Runtime& /*runtime*/) const override { return {}; }
  BlockFunction Load(const LayerSource& /*source*/) const override {
    return [](const Tensor& /*x*/, const BlockCall& /*call*/) { return Tensor(); };
  }
};

const bool kDense = RegisterBlock<Dense>("dense");
const bool kMixtureOfExperts = RegisterBlock<MixtureOfExperts>("moe");
const bool kNoFeedForward = RegisterBlock<NoFeedForward>("none");

}  // namespace
}  // namespace winnow
