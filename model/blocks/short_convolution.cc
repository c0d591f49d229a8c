// LFM2's token mixer: a short causal convolution, with a gate before it and another after it.

#include "checkpoint/family/config_values.h"
#include "model/parts/recurrence.h"

namespace winnow {
namespace {

class ShortConvolution : public Block {
 public:
  explicit ShortConvolution(const BlockSetting& setting)
      : Block(setting.module, "its layer is a convolution") {
    const Extent hidden{setting.config.hidden, "hidden_size"};
    const Extent kernel = ExtentOf(setting.json, "conv_L_cache");
    const std::string bias_key = KeyIfOn(setting.json, "conv_bias");
    shape_ = {hidden.size, kernel.size};
    input_ = ExpectLinear("in_proj", Extent::Fixed(3) * hidden, hidden, bias_key);
    convolution_ = Expect("conv.weight", {hidden, Extent::Fixed(1), kernel});
    if (!bias_key.empty()) convolution_bias_ = Expect("conv.bias", {hidden});
    output_ = ExpectLinear("out_proj", hidden, hidden, bias_key);
  }

  bool is_recordable() const override { return false; }

  std::vector<CachedTensor> Cache(int64_t /*positions*/, at::ScalarType dtype) const override {
    return shape_.Cache(dtype);
  }

  BlockMemory Memory(const Runtime& runtime) const override {
    return {.token_numbers = 10 * shape_.channels,
            .workspace_bytes = shape_.WorkspaceBytes(shape_.channels, runtime)};
  }

  BlockFunction Load(const LayerSource& source) const override {
    return [this, input = source.Joined({input_}), output = source.Joined({output_}),
            convolution = Convolution::Load(source, {convolution_}, convolution_bias_)](
               const Tensor& x, const BlockCall& call) {
      const std::vector<Tensor> parts = Project(x, input, call.runtime).chunk(3, 1);
      const Tensor mixed = RunRecurrence(parts[0] * parts[2], shape_, convolution, call,
                                         [](const Tensor& /*rows*/, const Tensor& convolved,
                                            const Scan& /*scan*/) { return convolved; });
      return Project((mixed * parts[1]).contiguous(), output, call.runtime);
    };
  }

 private:
  RecurrenceShape shape_{};
  ExpectedLinear input_;  // to the gate before, the gate after, and the input
  ExpectedWeight convolution_;
  ExpectedWeight convolution_bias_;
  ExpectedLinear output_;
};

const bool kShortConvolution = RegisterBlock<ShortConvolution>("short-convolution");

}  // namespace
}  // namespace winnow
