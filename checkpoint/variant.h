#pragma once

#include <memory>

#include "checkpoint/checkpoint.h"
#include "checkpoint/plan.h"

namespace winnow {

enum class Layout {
  kStock,    // an expert for every router slot, as transformers expects
  kCompact,  // each expert once, and a map from the slots
};

struct WeightSize {
  int64_t parameters = 0;
  int64_t bytes = 0;
  int64_t expert_bytes = 0;
};

// A checkpoint seen through a plan. The decoder and the exporter both read this view, whose tensors
// are already rounded to the stored type, so what was evaluated is what is written.
class Variant {
 public:
  // Validates the plan. With none, the variant is the checkpoint as it is.
  explicit Variant(std::shared_ptr<const Checkpoint> checkpoint, Plan plan = {});

  const Checkpoint& checkpoint() const { return *checkpoint_; }
  // It has every MoE layer.
  const Plan& plan() const { return plan_; }

  Tensor Router(int layer) const;  // [slots, hidden]
  // `expert` indexes the layer's planned experts. A copy is a view of the mapping; a blend is
  // computed on each call.
  Tensor ExpertMatrix(int layer, int expert, Matrix matrix) const;
  Expert ExpertAt(int layer, int expert) const;
  // The expert's share of a stored tensor.
  Tensor ExpertSlice(int layer, int expert, const ExpertTensor& tensor) const;

  // The planned experts that a layout stores, in their stored order.
  std::vector<int> StoredExperts(int layer, Layout layout) const;
  WeightSize Size(Layout layout) const;

 private:
  std::shared_ptr<const Checkpoint> checkpoint_;
  Plan plan_;
};

// The expert with neuron permutation[i] in place i, which computes the same function.
Expert Permuted(const Expert& expert, const Tensor& permutation);

}  // namespace winnow
