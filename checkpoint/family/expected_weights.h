// The weights that a config calls for, with the keys that fix their shapes.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/family/config.h"

namespace winnow {

// Returns all of a layer's weights but its router and routed experts. The names are relative to the
// layer.
std::vector<ExpectedWeight> TrunkWeights(const ModelConfig& config, int layer);
// Returns the weight, and any biases, scales and table, of one layer's router. The names are
// relative to the MoE block.
std::vector<ExpectedWeight> RouterWeights(const ModelConfig& config, const MoeLayout& layout,
                                          int layer);
// Returns the name and shape of one expert's part of `tensor`, without a fused tensor's expert
// axis, if the expert has `neurons` neurons. The name is relative to the MoE block.
ExpectedWeight ExpertShare(const ModelConfig& config, const ExpertTensor& tensor, int neurons);
// Returns the number of parameters in a routed expert that has `neurons` neurons.
int64_t ExpertParameters(const ModelConfig& config, int neurons);

// The numbers of parameters in the parts of a model.
struct WeightCounts {
  int64_t embedding = 0;      // the output head has as many
  int64_t trunks = 0;         // all layers' TrunkWeights() but the tables, and the ending
  int64_t tables = 0;         // in which tokens are looked up, apart from the embedding
  int64_t largest_trunk = 0;  // the most that one layer's TrunkWeights() have
  int64_t router_slot = 0;    // one row of a router, with its biases
  int64_t expert = 0;         // one routed expert
};
// Counts a model's parameters from its config alone.
WeightCounts CountWeights(const ModelConfig& config);

}  // namespace winnow
