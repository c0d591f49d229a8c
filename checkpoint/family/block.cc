#include "checkpoint/family/block.h"

#include "checkpoint/family/config.h"

namespace winnow {
namespace {

std::string LayerCountReason(const ModelConfig& config) {
  return "num_hidden_layers is " + std::to_string(config.layers);
}

NormedBlock MakeStep(const LayerStep& step, const Json& json, const ModelConfig& config,
                     int layer) {
  const auto norm = [&](const std::string& name) -> ExpectedWeight {
    if (name.empty()) return {};
    return {name + ".weight",
            {{config.hidden, "hidden_size"}},
            step.block.name.empty() ? "" : LayerCountReason(config)};
  };
  return {norm(step.norm), MakePart<Block>(step.block, json, config, layer),
          MakePart<Connection>(step.connection, json, config, layer), norm(step.output_norm)};
}

}  // namespace

WeightList::WeightList(const std::string& module, std::string reason)
    : prefix_(module.empty() ? "" : module + "."), reason_(std::move(reason)) {}

WeightList::WeightList(const BlockSetting& setting)
    : WeightList(setting.module, LayerCountReason(setting.config)) {}

ExpectedWeight WeightList::Expect(const std::string& name, std::vector<Extent> extents,
                                  ExpectedWeight::Kind kind) {
  return weights_.emplace_back(ExpectedWeight{prefix_ + name, std::move(extents), reason_, kind});
}

ExpectedLinear WeightList::ExpectLinear(const std::string& name, const Extent& out,
                                        const Extent& in, const std::string& bias_key) {
  ExpectedLinear linear{Expect(name + ".weight", {out, in})};
  if (bias_key.empty()) return linear;
  linear.bias =
      weights_.emplace_back(ExpectedWeight{prefix_ + name + ".bias", {out}, bias_key + " is true"});
  return linear;
}

void WeightList::Include(const WeightList& part) {
  weights_.insert(weights_.end(), part.weights_.begin(), part.weights_.end());
}

std::vector<ExpectedWeight> NormedBlock::weights() const {
  std::vector<ExpectedWeight> all;
  for (const ExpectedWeight& weight : {norm, output_norm}) {
    if (!weight.name.empty()) all.push_back(weight);
  }
  for (const WeightList* part : std::array<const WeightList*, 2>{block.get(), connection.get()}) {
    if (part != nullptr) all.insert(all.end(), part->weights().begin(), part->weights().end());
  }
  return all;
}

std::vector<std::vector<NormedBlock>> ReadBlocks(const Json& json, const ModelConfig& config) {
  std::vector<std::vector<NormedBlock>> layers(config.layers);
  for (int layer = 0; layer < config.layers; ++layer) {
    Json changed;
    if (config.family->per_layer) {
      changed = json;
      changed.update(json.at("per_layer_config").at(std::to_string(layer)));
    }
    const Json& own = config.family->per_layer ? changed : json;
    for (const LayerStep& step : config.family->steps(own, config, layer))
      layers[layer].push_back(MakeStep(step, own, config, layer));
  }
  return layers;
}

NormedBlock ReadEnding(const Json& json, const ModelConfig& config) {
  return MakeStep(config.family->ending, json, config, config.layers);
}

}  // namespace winnow
