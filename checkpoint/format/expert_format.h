// Converts between an expert's matrices and the tensors that a checkpoint stores for it.
#pragma once

#include "checkpoint/family/family.h"
#include "checkpoint/format/safetensors.h"
#include "checkpoint/format/stored_weight.h"

namespace winnow {

// One expert's share of each stored tensor, named as in ExpertTensor.
using StoredExpert = NamedTensors;

// Returns the tensors of `stored` that hold the weight of the ExpertTensor called `name`.
StoredWeight WeightOf(const StoredExpert& stored, const std::string& name,
                      const Quantization& quantization);

// Returns the matrices and biases of a stored expert, as views of `stored` where possible. Tensors
// that must be decoded or transposed are moved to `device`. An InputError names the weight.
Expert DecodeExpert(const StoredExpert& stored, const MoeLayout& layout,
                    const Quantization& quantization, at::Device device);

// Encodes `expert` on the CPU in the stored format of `sources`, the experts that it replaces. Each
// activation scale becomes the widest among `sources`, which must not be empty.
StoredExpert EncodeExpert(const Expert& expert, const std::vector<StoredExpert>& sources,
                          const MoeLayout& layout, const Quantization& quantization);

}  // namespace winnow
