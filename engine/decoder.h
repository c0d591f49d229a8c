#pragma once

#include <span>
#include <vector>

#include "engine/layer_loader.h"
#include "engine/shrinking.h"
#include "engine/waves.h"
#include "io/progress.h"
#include "model/batch.h"
#include "model/kv_cache.h"
#include "model/moe_batch.h"

namespace winnow {

// Runs a variant's forward pass within the runtime's memory. Token ids must be within the
// vocabulary. A NaN or an infinity throws an InputError that names the layer where it arose.
class Decoder final : public Shrinkable {
 public:
  // Throws an InputError if the weights cannot be decoded, or the memory is too small for any work.
  Decoder(Variant variant, const Runtime& runtime);

  const Variant& variant() const { return loader_.variant(); }
  const ModelConfig& config() const { return variant().checkpoint().config(); }
  const Runtime& runtime() const { return runtime_; }
  const MemoryPlan& memory() const { return loader_.memory_plan(); }
  // Returns the output head, which the first call loads.
  const Head& head();

  // Changes to another variant of the same checkpoint. Only the routers and the experts are loaded
  // again.
  void Switch(Variant variant);

  // Makes the memory plan for the work that follows. Throws an InputError if the work does not fit.
  void Prepare(const Workload& workload);
  // Prepares for a pass over `sequences`, leaving room for `kept_bytes`, and returns its waves.
  std::vector<Wave> Waves(std::span<const Tokens> sequences, int64_t kept_bytes = 0);

  // Halves the batch size from the next Prepare() on. After six halvings it lowers the memory limit
  // instead, so that fewer weights stay loaded. Throws an InputError if nothing is left to shrink.
  bool Shrink() override;
  // Returns `count` halved as often as Shrink() has halved the batch size, but at least 1.
  int64_t Shrunk(int64_t count) const { return std::max<int64_t>(1, count >> halvings_); }

  // Returns the final, normalised hidden states of the wave's sequences, packed: [tokens, hidden].
  // `progress`, if given, advances by one for each token in each layer.
  Tensor Run(const Wave& wave, Progress* progress = nullptr, const MoeObserver& observer = {});
  // Runs one step of generation, stores its keys and values in `cache`, and returns its final,
  // normalised hidden states: [tokens, hidden].
  Tensor Step(const Batch& batch, const KvCache& cache);

  // Returns the batch's embeddings, [tokens, hidden], which are the input of StepFrom().
  Tensor Embed(const Batch& batch) const {
    return batch.Embedded(variant().checkpoint(), runtime_);
  }
  // Does the part of Step() that follows Embed(), which a Graph can record. It overwrites `stream`
  // and does not check for NaNs.
  Tensor StepFrom(const Tensor& stream, const Batch& batch, const KvCache& cache);
  // Returns whether StepFrom() can run `rows` continuations without ever waiting for the device,
  // and gives the same result when it is repeated. A Graph needs both.
  bool StepsWithoutWaiting(int64_t rows);

  // Throws an InputError unless these logits, or scores made from them, are finite.
  void RequireFiniteLogits(const Tensor& values) const;

 private:
  struct Pass {
    std::span<const Batch> batches;
    const KvCache* cache = nullptr;
    int64_t first_token = 0;
    Progress* progress = nullptr;
    MoeObserver observer;
    bool check_layers = false;
  };

  Tensor Forward(const Pass& pass);
  Tensor Layers(std::vector<Tensor> streams, const Pass& pass);
  void RequireFinite(const Tensor& values, const std::string& part) const;

  Runtime runtime_;
  LayerLoader loader_;
  LoadedBlock ending_;
  Head head_;
  int halvings_ = 0;
  int64_t least_memory_ = 0;  // for the work that was last prepared
};

}  // namespace winnow
