#pragma once

#include <memory>
#include <span>
#include <vector>

#include "io/progress.h"
#include "model/kv_cache.h"
#include "model/memory_plan.h"
#include "model/moe.h"
#include "model/waves.h"

namespace winnow {

// Runs a variant. Layers are placed when they are first needed, and stay if the whole model fits.
// Ids must be within the vocabulary. A NaN or an infinity is an InputError that names its layer.
class Decoder {
 public:
  Decoder(Variant variant, const Runtime& runtime);

  const Variant& variant() const { return variant_; }
  const ModelConfig& config() const { return variant_.checkpoint().config(); }
  const Runtime& runtime() const { return runtime_; }
  const MemoryPlan& memory() const { return memory_; }
  const Head& head();

  std::vector<Wave> Waves(std::span<const Tokens> sequences) const;

  // The final, normalised hidden states of the wave's sequences, packed: [tokens, hidden].
  // `progress`, if given, advances by one for each token in each layer.
  Tensor Run(const Wave& wave, Progress* progress = nullptr, const MoeObserver& observer = {});
  // The same for one step of generation, whose keys and values go into the cache.
  Tensor Step(const Batch& batch, KvCache& cache);

 private:
  struct Pass {
    std::span<const Batch> batches;
    int64_t first_token = 0;
    KvCache* cache = nullptr;
    Progress* progress = nullptr;
    MoeObserver observer;
  };

  Tensor Forward(const Pass& pass);
  std::shared_ptr<const LayerWeights> Layer(int layer);
  Tensor Attention(const Tensor& x, const LayerWeights& weights, const Batch& batch, int layer,
                   KvCache* cache) const;
  void RequireFinite(const std::vector<Tensor>& layer_sums) const;

  Variant variant_;
  Runtime runtime_;
  MemoryPlan memory_;
  Head head_;
  std::vector<std::shared_ptr<const LayerWeights>> resident_;
};

}  // namespace winnow
