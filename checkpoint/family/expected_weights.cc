#include "checkpoint/family/expected_weights.h"

#include <absl/strings/str_cat.h>
#include <c10/util/accumulate.h>

namespace winnow {
namespace {

std::string CountReason(const ModelConfig& config) {
  return absl::StrCat(config.family->moe.count_keys[0], " is ", config.experts);
}

}  // namespace

Extent operator*(const Extent& a, const Extent& b) {
  return {a.size * b.size, absl::StrCat(a.keys, " x ", b.keys)};
}

Extent operator+(const Extent& a, const Extent& b) {
  return {a.size + b.size, absl::StrCat("(", a.keys, " + ", b.keys, ")")};
}

std::vector<int64_t> ExpectedWeight::shape() const {
  std::vector<int64_t> sizes;
  sizes.reserve(extents.size());
  for (const Extent& extent : extents) sizes.push_back(extent.size);
  return sizes;
}

int64_t ExpectedWeight::parameters() const { return c10::multiply_integers(shape()); }

std::vector<ExpectedWeight> TrunkWeights(const ModelConfig& config, int layer) {
  std::vector<ExpectedWeight> weights;
  for (const NormedBlock& normed : config.blocks.at(layer))
    std::ranges::move(normed.weights(), std::back_inserter(weights));
  return weights;
}

std::vector<ExpectedWeight> RouterWeights(const ModelConfig& config, const MoeLayout& layout,
                                          int layer) {
  const int slots = config.ExpertsIn(layer);
  const Extent experts{slots, slots == config.experts ? config.family->moe.count_keys[0] : "slots"};
  std::vector<ExpectedWeight> weights = {
      {layout.router, {experts, {config.hidden, "hidden_size"}}, CountReason(config)}};
  if (!layout.router_bias.empty()) weights.push_back({layout.router_bias, {experts}});
  if (!layout.slot_scales.empty()) weights.push_back({layout.slot_scales, {experts}});
  if (config.HasTable(layer)) {
    weights.push_back(
        {layout.table,
         {{config.vocabulary, "vocab_size"}, {config.top_k, config.family->moe.top_k_key}},
         "the layer is routed by a table",
         ExpectedWeight::kIntegers});
  } else if (!layout.selection_bias.empty() && config.selection_bias) {
    weights.push_back({layout.selection_bias, layout.selection_bias_is_row
                                                  ? std::vector{Extent::Fixed(1), experts}
                                                  : std::vector{experts}});
  }
  return weights;
}

ExpectedWeight ExpertShare(const ModelConfig& config, const ExpertTensor& tensor, int neurons) {
  const Extent hidden{config.expert_size(),
                      config.latent > 0 ? config.family->moe.latent_key : "hidden_size"};
  Extent width{neurons, config.family->moe.width_key};
  if (tensor.holds.size() > 1) width = Extent::Fixed(std::ssize(tensor.holds)) * width;
  const auto first = tensor.holds[0];
  std::vector<Extent> extents = {width, hidden};
  if (first == &Expert::down || first == &Expert::down_bias) extents = {hidden, width};
  if (first != &Expert::gate && first != &Expert::up && first != &Expert::down) extents.pop_back();
  if (tensor.transposed) std::reverse(extents.begin(), extents.end());
  return {tensor.name, extents, CountReason(config)};
}

int64_t ExpertParameters(const ModelConfig& config, int neurons) {
  int64_t parameters = 0;
  for (const ExpertTensor& tensor : config.family->moe.layouts[0].tensors)
    parameters += ExpertShare(config, tensor, neurons).parameters();
  return parameters;
}

WeightCounts CountWeights(const ModelConfig& config) {
  WeightCounts counts{.embedding = int64_t{config.vocabulary} * config.hidden};
  for (const ExpectedWeight& weight : config.ending.weights()) counts.trunks += weight.parameters();
  for (int layer = 0; layer < config.layers; ++layer) {
    int64_t trunk = 0;
    for (const ExpectedWeight& weight : TrunkWeights(config, layer))
      (weight.kind == ExpectedWeight::kLoaded ? trunk : counts.tables) += weight.parameters();
    counts.trunks += trunk;
    counts.largest_trunk = std::max(counts.largest_trunk, trunk);
  }
  if (config.moe_layers.empty()) return counts;
  const MoeLayout& layout = config.family->moe.layouts[0];
  const int last = config.moe_layers.back();
  for (const ExpectedWeight& weight : RouterWeights(config, layout, last)) {
    if (weight.kind == ExpectedWeight::kLoaded)
      counts.router_slot += weight.parameters() / config.ExpertsIn(last);
  }
  counts.tables += std::ssize(config.table_layers) * config.vocabulary * config.top_k;
  counts.expert = ExpertParameters(config, config.expert_width);
  return counts;
}

}  // namespace winnow
