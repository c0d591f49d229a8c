#pragma once

#include <future>
#include <memory>
#include <vector>

#include "model/layer_weights.h"
#include "model/memory_plan.h"

namespace winnow {

// Places a variant's layers when they are first needed, and keeps them if the whole model fits.
// Under a plan that prefetches, the next layer is placed while the caller computes with this one.
class LayerLoader {
 public:
  // The variant must outlive it.
  LayerLoader(const Variant& variant, const Runtime& runtime, const MemoryPlan& plan);

  // The caller lets go of a layer before it asks for another.
  std::shared_ptr<const LayerWeights> Get(int layer);

 private:
  void Load(int layer);

  const Variant& variant_;
  const Runtime runtime_;
  const MemoryPlan plan_;
  std::vector<std::shared_ptr<const LayerWeights>> layers_;  // null where not placed
  std::future<void> prefetch_;  // last, so that it ends before the rest is destroyed
};

}  // namespace winnow
