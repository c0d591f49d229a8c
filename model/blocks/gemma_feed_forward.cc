// Gemma 4's feed-forward block: a dense network, with routed experts beside it. Each of the two has
// a norm before and after it, and their sum has one more. Then the whole stream is scaled. The
// block takes the stream as it is, with no norm.

#include <cmath>

#include "checkpoint/family/config_values.h"
#include "model/parts/feed_forward.h"
#include "ops/norm.h"

namespace winnow {
namespace {

class GemmaFeedForward : public Block {
 public:
  explicit GemmaFeedForward(const BlockSetting& setting)
      : Block(setting), has_experts_(setting.config.IsMoe(setting.layer)) {
    const ModelConfig& config = setting.config;
    const Extent hidden{config.hidden, "hidden_size"};
    const Extent width = ExtentOf(setting.json, config.family->dense_width_key);
    network_ = Network(config.family->dense, width, config, *this);
    before_network_ = Expect("pre_feedforward_layernorm.weight", {hidden});
    after_both_ = Expect("post_feedforward_layernorm.weight", {hidden});
    stream_scale_ = Expect("layer_scalar", {Extent::Fixed(1)});
    if (has_experts_) {
      after_network_ = Expect("post_feedforward_layernorm_1.weight", {hidden});
      before_experts_ = Expect("pre_feedforward_layernorm_2.weight", {hidden});
      after_experts_ = Expect("post_feedforward_layernorm_2.weight", {hidden});
      before_router_ = Expect("router.scale", {hidden});
      memory_ = ExpertsMemory(config, setting.layer);
    }
    memory_.token_numbers += 3 * (hidden.size + width.size);
  }

  bool mixes_tokens() const override { return false; }
  BlockMemory Memory(const Runtime& /*runtime*/) const override { return memory_; }

  BlockFunction LoadInput(const LayerSource& source) const override {
    if (!has_experts_) return {};
    const Tensor router = source.In(before_router_, AccumulationType(source.runtime.dtype)) /
                          std::sqrt(source.config.hidden);
    return [experts = source.Gain(before_experts_), router = router.to(source.runtime.dtype)](
               const Tensor& stream, const BlockCall& call) {
      return at::cat({Normed(stream, experts, call), Normed(stream, router, call)}, 1);
    };
  }

  BlockFunction Load(const LayerSource& source) const override {
    Weights weights{network_.Load(source),       source.Gain(before_network_),
                    source.Gain(after_network_), source.Gain(after_experts_),
                    source.Gain(after_both_),    source.In(stream_scale_, source.runtime.dtype)};
    return [weights = std::move(weights)](const Tensor& all, const BlockCall& call) {
      return InSlices(all, call, std::bind_front(&Weights::Add, &weights, std::cref(call)));
    };
  }

 private:
  static Tensor Normed(const Tensor& x, const Tensor& gain, const BlockCall& call) {
    return RmsNorm(x, gain, call.config.norm_epsilon, call.runtime);
  }

  struct Weights {
    ExpertBank network;
    Tensor before_network;
    Tensor after_network;  // this and the next are undefined in a layer without experts
    Tensor after_experts;
    Tensor after_both;
    Tensor stream_scale;

    void Add(const BlockCall& call, const Tensor& stream, const Tensor& x,
             int64_t first_token) const {
      Tensor out = RunExpert(Normed(stream, before_network, call), network, 0, call.runtime);
      if (after_experts.defined()) {
        const Tensor sum = stream.new_zeros(stream.sizes());
        AddRouted(sum, 1, x, first_token, call);
        out = Normed(out, after_network, call) + Normed(sum, after_experts, call);
      }
      stream.add_(Normed(out, after_both, call)).mul_(stream_scale);
    }
  };

  const bool has_experts_;
  BlockMemory memory_;
  Network network_;
  ExpectedWeight before_network_;
  ExpectedWeight after_network_;
  ExpectedWeight before_router_;
  ExpectedWeight before_experts_;
  ExpectedWeight after_experts_;
  ExpectedWeight after_both_;
  ExpectedWeight stream_scale_;
};

const bool kGemmaFeedForward = RegisterBlock<GemmaFeedForward>("gemma-feed-forward");

}  // namespace
}  // namespace winnow
