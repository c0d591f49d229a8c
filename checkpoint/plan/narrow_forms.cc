#include "checkpoint/plan/narrow_forms.h"

#include <absl/strings/str_cat.h>

#include "checkpoint/family/expected_weights.h"

namespace winnow {
namespace {

// One weight of a shared expert whose width changes.
struct SharedWeight {
  Tensor Expert::*part;
  std::string name;  // in full
  StoredWeight stored;
  std::vector<int64_t> new_shape;  // when it is decoded
};

std::string FullName(const Checkpoint& checkpoint, int layer, const ExpertPart& part) {
  return checkpoint.inventory().roots.InLayer(layer, SharedWeightName(checkpoint.config(), part));
}

std::vector<SharedWeight> ChangedWeights(const Checkpoint& checkpoint, int layer, int width) {
  const ModelConfig& config = checkpoint.config();
  std::vector<SharedWeight> weights;
  if (config.SharedWidthBeside(width) == config.shared_width) return weights;
  for (const ExpertPart& part : kExpertParts) {
    const std::string name = FullName(checkpoint, layer, part);
    StoredWeight stored = FindWeight(checkpoint.shards(), name, config.quantization);
    if (stored.empty()) continue;
    stored.erase(".bias");  // it is a part of its own
    std::vector<int64_t> shape = DecodedShape(stored, config.quantization);
    if (part.neuron_axis >= 0) shape[part.neuron_axis] = config.SharedWidthBeside(width);
    weights.push_back({part.tensor, name, stored, shape});
  }
  return weights;
}

}  // namespace

int RequiredWidthMultiple(const ModelConfig& config) {
  return config.quantization.required_multiple;
}

StoredExpert FormAt(const Checkpoint& checkpoint, int layer, int source, int width) {
  const ModelConfig& config = checkpoint.config();
  StoredExpert form = checkpoint.Stored(layer, source);
  if (width == config.expert_width) return form;
  for (const ExpertTensor& tensor : checkpoint.layout().tensors) {
    for (const auto& [ending, resized] :
         Resized(WeightOf(form, tensor.name, config.quantization),
                 ExpertShare(config, tensor, width).shape(), config.quantization)) {
      form[StoredName(tensor.name, ending)] = resized;
    }
  }
  return form;
}

std::string SharedWeightName(const ModelConfig& config, const ExpertPart& part) {
  const std::string name = part.name;
  const NetworkNames& names = config.family->network;
  const std::string& matrix = name.starts_with("gate") ? names.gate
                              : name.starts_with("up") ? names.up
                                                       : names.down;
  return absl::StrCat(config.family->moe.shared.name, ".", matrix,
                      name.ends_with("_bias") ? ".bias" : ".weight");
}

Expert SharedExpertAt(const Checkpoint& checkpoint, int layer, at::Device device) {
  Expert shared;
  for (const ExpertPart& part : kExpertParts)
    shared.*part.tensor = checkpoint.Weight(FullName(checkpoint, layer, part), device);
  return shared;
}

std::vector<TensorSpec> SharedSpecs(const Checkpoint& checkpoint, int layer, int width) {
  std::vector<TensorSpec> specs;
  for (const SharedWeight& weight : ChangedWeights(checkpoint, layer, width)) {
    for (const auto& [ending, shape] :
         StoredShapes(weight.stored, weight.new_shape, checkpoint.config().quantization)) {
      specs.push_back(
          {StoredName(weight.name, ending), weight.stored.at(ending).scalar_type(), shape});
    }
  }
  return specs;
}

NamedTensors SharedTensors(const Checkpoint& checkpoint, int layer, int width,
                           const Expert& narrowed) {
  const Quantization& quantization = checkpoint.config().quantization;
  NamedTensors tensors;
  MoeLayout computed;
  for (const SharedWeight& weight : ChangedWeights(checkpoint, layer, width)) {
    for (const auto& [ending, tensor] : Resized(weight.stored, weight.new_shape, quantization))
      tensors[StoredName(weight.name, ending)] = tensor.contiguous();
    if ((narrowed.*weight.part).defined()) computed.tensors.push_back({weight.name, {weight.part}});
  }
  return EncodeExpert(narrowed, {tensors}, computed, quantization);
}

}  // namespace winnow
