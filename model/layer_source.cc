#include "model/layer_source.h"

#include "ops/linear.h"
#include "ops/upload.h"

namespace winnow {

Tensor Project(const Tensor& x, const Projection& projection, const Runtime& runtime) {
  return Biased(JoinedLinear(x, projection.weights, runtime), projection.bias);
}

Tensor LayerSource::Decoded(const ExpectedWeight& weight) const {
  return weight.name.empty() ? Tensor() : read(weight);
}

Tensor LayerSource::In(const ExpectedWeight& weight, at::ScalarType type) const {
  return weight.name.empty() ? Tensor() : Uploaded(read(weight), runtime.device).to(type);
}

Tensor LayerSource::Gain(const ExpectedWeight& weight) const {
  return weight.name.empty() ? Tensor() : LoadGain(read(weight), config, runtime);
}

Tensor LayerSource::Matrix(const ExpectedWeight& weight) const {
  return weight.name.empty() ? Tensor() : LoadWeight(read(weight), runtime);
}

Projection LayerSource::Joined(const std::vector<ExpectedLinear>& maps) const {
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  bool biased = false;
  for (const ExpectedLinear& map : maps) {
    const int64_t rows = weights.emplace_back(Decoded(map.weight)).size(0);
    const Tensor bias = In(map.bias, runtime.dtype);
    biased = biased || bias.defined();
    biases.push_back(bias.defined() ? bias : at::zeros({rows}, runtime.options()));
  }
  return {LoadJoined(weights, runtime), biased ? at::cat(biases) : Tensor()};
}

Tensor LoadGain(const Tensor& weight, const ModelConfig& config, const Runtime& runtime) {
  return (config.family->gains_from_one ? weight.to(AccumulationType(runtime.dtype)) + 1 : weight)
      .to(runtime.options());
}

}  // namespace winnow
