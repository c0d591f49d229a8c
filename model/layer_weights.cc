#include "model/layer_weights.h"

#include "ops/linear.h"

namespace winnow {
namespace {

LoadedBlock LoadStep(const NormedBlock& step, const LayerSource& source) {
  LoadedBlock loaded{.gain = source.Gain(step.norm), .output_gain = source.Gain(step.output_norm)};
  if (step.connection) loaded.tap = step.connection->Load(source);
  if (step.block) {
    loaded.input = step.block->LoadInput(source);
    loaded.run = step.block->Load(source);
  }
  return loaded;
}

}  // namespace

bool StaysMapped(const ModelConfig& config, at::ScalarType stored, const Runtime& runtime) {
  const std::vector<MoeLayout>& layouts = config.family->moe.layouts;
  return runtime.cpu_kernels() && config.quantization.kind == Quantization::kNone &&
         LoadedType(stored, runtime) == stored &&
         (layouts.empty() || !layouts[0].tensors[0].transposed);
}

LayerWeights LoadTrunk(const LayerSource& source, int layer) {
  LayerWeights weights;
  for (const NormedBlock& step : source.config.blocks.at(layer))
    weights.blocks.push_back(LoadStep(step, source));
  return weights;
}

LayerWeights LoadTrunk(const Variant& variant, int layer, const Runtime& runtime) {
  const auto read = [&](const ExpectedWeight& weight) {
    return variant.TrunkWeight(layer, weight.name, runtime.device);
  };
  return LoadTrunk({read, variant.checkpoint().config(), runtime}, layer);
}

LoadedBlock LoadEnding(const Checkpoint& checkpoint, const Runtime& runtime) {
  const auto read = [&](const ExpectedWeight& weight) {
    return checkpoint.Weight(checkpoint.inventory().roots.InDecoder(weight.name), runtime.device);
  };
  return LoadStep(checkpoint.config().ending, {read, checkpoint.config(), runtime});
}

Router LoadRouter(const Variant& variant, int layer, const Runtime& runtime) {
  const ModelConfig& config = variant.checkpoint().config();
  const MoeLayout& layout = variant.checkpoint().layout();
  const auto loaded = [&](const std::string& name) {
    return LoadRouter(variant.RouterTensor(layer, name), config.router, runtime);
  };
  Router router{loaded(layout.router),
                Indices(variant.StoredExperts(layer, Layout::kStock), runtime.device),
                std::ssize(variant.plan().layers.at(layer).experts), config.top_k, config.router};
  if (!layout.router_bias.empty()) router.bias = loaded(layout.router_bias);
  if (!config.ExpertsAreDirect()) router.first_column = config.expert_size();
  if (!layout.slot_scales.empty())
    router.slot_scales =
        variant.RouterTensor(layer, layout.slot_scales).to(runtime.device, at::kFloat);
  if (config.HasTable(layer)) {
    router.table = variant.RouterTensor(layer, layout.table).to(runtime.device, at::kLong);
  } else if (!layout.selection_bias.empty() && config.selection_bias) {
    router.selection_bias = variant.RouterTensor(layer, layout.selection_bias)
                                .flatten()
                                .to(runtime.device, at::kDouble);
  }
  return router;
}

ExpertBank LoadExperts(const Variant& variant, int layer, int64_t first, int64_t end,
                       const Runtime& runtime) {
  const Checkpoint& checkpoint = variant.checkpoint();
  const bool copied = !StaysMapped(checkpoint.config(), checkpoint.dtype(), runtime);
  const auto stored = [&](int64_t index) {
    const auto expert = static_cast<int>(first + index);
    if (copied && index > 0) variant.Evict(layer, expert - 1);
    return variant.ExpertAt(layer, expert, runtime.device);
  };
  return LoadExperts(end - first, stored, checkpoint.config().activation, runtime);
}

Head LoadHead(const Checkpoint& checkpoint, const Runtime& runtime) {
  const Tensor bias =
      checkpoint.config().head_bias
          ? checkpoint.Weight(checkpoint.inventory().roots.head + ".bias").to(runtime.options())
          : Tensor();
  return {LoadWeight(checkpoint.OutputHead(runtime.device), runtime),
          checkpoint.config().logit_scale, bias, checkpoint.config().logit_cap};
}

}  // namespace winnow
