// Classifies the tensors of a checkpoint by their role in the model.
#pragma once

#include <map>
#include <set>
#include <string>

#include "checkpoint/family/config.h"
#include "checkpoint/format/shards.h"
#include "checkpoint/format/stored_weight.h"

namespace winnow {

struct Inventory {
  TensorRoots roots;
  const MoeLayout* layout = nullptr;  // a dense model has none
  // For each layer, the names of an expert's tensors (weights and scales), spelled as in
  // ExpertTensor. All experts of a layer have the same names.
  std::map<int, std::set<std::string>> expert_tensors;
  std::set<std::string> routed;  // full names of the routers' and routed experts' tensors
  std::set<std::string> mtp;     // full names of the multi-token prediction tensors
  // The full names of the weights that the files do not have under their released names.
  std::map<std::string, std::string> saved_names;
  int64_t fixed_parameters = 0;  // parameters in neither `routed` nor `mtp`

  // Returns the full name of the tensor `name` in a layer's MoE block, with `stored_expert` in
  // place of "{e}". The name of a fused tensor has no "{e}".
  std::string InBlock(int layer, const std::string& name, int stored_expert = 0) const;
};

// Checks the tensors' names and shapes against the config and classifies them, without reading any
// weights. Throws an InputError on a mismatch, or if a layer has a tensor that the decoder would
// not use, since the checkpoint is then of another architecture.
Inventory TakeInventory(const ModelConfig& config, const Shards& shards);

// Returns the tensors (values and scales) that store the named weight; empty if it is absent.
StoredWeight FindWeight(const Shards& shards, const std::string& name,
                        const Quantization& quantization);

}  // namespace winnow
