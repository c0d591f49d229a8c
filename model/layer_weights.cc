#include "model/layer_weights.h"

#include "ops/linear.h"

namespace winnow {

LayerWeights PlaceLayer(const Variant& variant, int layer, const Runtime& runtime) {
  const Shards& shards = variant.checkpoint().shards();
  const ModelConfig& config = variant.checkpoint().config();
  const TensorNames& names = config.family->names;
  const auto matrix = [&](const std::string& part) {
    return Place(shards.Get(names.InLayer(layer, part + ".weight")), runtime);
  };
  const auto vector = [&](const std::string& part) {
    const std::string name = names.InLayer(layer, part);
    return shards.Has(name) ? shards.Get(name).to(runtime.options()) : Tensor();
  };
  const auto projection = [&](const std::string& part) {
    return Projection{matrix(part), vector(part + ".bias")};
  };
  LayerWeights weights{.input_norm = vector(names.input_norm + ".weight"),
                       .query = projection(names.query),
                       .key = projection(names.key),
                       .value = projection(names.value),
                       .output = projection(names.output),
                       .query_norm = vector(names.query_norm + ".weight"),
                       .key_norm = vector(names.key_norm + ".weight"),
                       .post_attention_norm = vector(names.post_attention_norm + ".weight")};
  if (!config.IsMoe(layer)) {
    weights.experts = {
        {matrix(names.dense_gate), matrix(names.dense_up), matrix(names.dense_down)}};
    return weights;
  }
  weights.router = Place(variant.Router(layer), runtime);
  weights.slot_experts = Indices(variant.StoredExperts(layer, Layout::kStock), runtime.device);
  for (const int expert : variant.StoredExperts(layer, Layout::kCompact)) {
    const auto [gate, up, down] = variant.ExpertAt(layer, expert);
    weights.experts.push_back({Place(gate, runtime), Place(up, runtime), Place(down, runtime)});
  }
  return weights;
}

Head PlaceHead(const Checkpoint& checkpoint, const Runtime& runtime) {
  return {Place(checkpoint.OutputHead(), runtime), checkpoint.config().logit_scale};
}

}  // namespace winnow
