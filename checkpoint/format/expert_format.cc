#include "checkpoint/format/expert_format.h"

#include "ops/upload.h"

namespace winnow {
namespace {

// Returns the parts of `expert` that `tensor` holds, arranged as it stores them, on the CPU.
Tensor Arranged(const Expert& expert, const ExpertTensor& tensor) {
  std::vector<Tensor> parts;
  parts.reserve(tensor.holds.size());
  for (const auto part : tensor.holds) parts.push_back((expert.*part).cpu());
  Tensor rows = parts[0];
  if (parts.size() > 1)
    rows = tensor.interleaved ? at::stack(parts, 1).flatten(0, 1) : at::cat(parts);
  return tensor.transposed ? rows.t() : rows;
}

// Returns the layout's tensors in the sets that a serving engine joins: gate with up, and each of
// the others alone.
std::vector<std::vector<const ExpertTensor*>> JoinedSets(const MoeLayout& layout) {
  std::vector<std::vector<const ExpertTensor*>> sets(1);
  for (const ExpertTensor& tensor : layout.tensors) {
    const bool reads_input = tensor.holds[0] == &Expert::gate || tensor.holds[0] == &Expert::up;
    (reads_input ? sets[0] : sets.emplace_back()).push_back(&tensor);
  }
  return sets;
}

}  // namespace

StoredWeight WeightOf(const StoredExpert& stored, const std::string& name,
                      const Quantization& quantization) {
  return CollectWeight(name, quantization, [&](const std::string& own) {
    const auto found = stored.find(own);
    return found == stored.end() ? nullptr : &found->second;
  });
}

Expert DecodeExpert(const StoredExpert& stored, const MoeLayout& layout,
                    const Quantization& quantization, at::Device device) {
  Expert expert;
  for (const ExpertTensor& tensor : layout.tensors) {
    Tensor rows = AtPlace(tensor.name, [&] {
      return DecodeWeight(WeightOf(stored, tensor.name, quantization), quantization, device);
    });
    if (tensor.transposed) rows = Uploaded(rows, device).t();
    const int64_t parts = std::ssize(tensor.holds);
    for (int64_t part = 0; part < parts; ++part) {
      expert.*tensor.holds[part] =
          tensor.interleaved ? rows.slice(0, part, rows.size(0), parts) : rows.chunk(parts)[part];
    }
  }
  return expert;
}

StoredExpert EncodeExpert(const Expert& expert, const std::vector<StoredExpert>& sources,
                          const MoeLayout& layout, const Quantization& quantization) {
  StoredExpert stored = sources.at(0);
  for (auto& [name, scale] : stored) {
    if (!IsActivationScale(name, quantization)) continue;
    for (const StoredExpert& source : sources)
      scale = WiderActivationScale(name, scale, source.at(name));
  }
  for (const std::vector<const ExpertTensor*>& set : JoinedSets(layout)) {
    std::vector<Tensor> weights;
    std::vector<StoredWeight> likes;
    for (const ExpertTensor* tensor : set) {
      weights.push_back(Arranged(expert, *tensor));
      likes.push_back(WeightOf(sources[0], tensor->name, quantization));
    }
    const std::vector<StoredWeight> encoded = EncodeJoined(weights, likes, quantization);
    for (size_t index = 0; index < set.size(); ++index) {
      for (const auto& [ending, tensor] : encoded[index])
        stored[StoredName(set[index]->name, ending)] = tensor.contiguous();
    }
  }
  return stored;
}

}  // namespace winnow
