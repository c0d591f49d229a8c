#include "model/layer_loader.h"

#include "ops/linear.h"
#include "ops/upload.h"

namespace winnow {

LayerLoader::LayerLoader(const Variant& variant, const Runtime& runtime, const MemoryPlan& plan)
    : variant_(variant),
      runtime_(runtime),
      plan_(plan),
      layers_(variant.checkpoint().config().layers) {}

std::shared_ptr<const LayerWeights> LayerLoader::Get(int layer) {
  if (prefetch_.valid()) prefetch_.get();
  if (!layers_[layer]) Load(layer);
  std::shared_ptr<const LayerWeights> weights = layers_[layer];
  if (!plan_.resident) std::fill(layers_.begin(), layers_.end(), nullptr);
  if (const int next = layer + 1; plan_.prefetch && next < std::ssize(layers_) && !layers_[next]) {
    prefetch_ = InBackground(runtime_.device, [this, next] { Load(next); });
  }
  return weights;
}

void LayerLoader::Load(int layer) {
  layers_[layer] = std::make_shared<const LayerWeights>(PlaceLayer(variant_, layer, runtime_));
  // Pages that were copied from, or that belong to the layer before, are no longer needed.
  const at::ScalarType stored = variant_.checkpoint().dtype();
  if (!plan_.resident || runtime_.gpu_kernels() || PlacedType(stored, runtime_) != stored) {
    variant_.checkpoint().shards().Evict();
  }
}

}  // namespace winnow
