#pragma once

#include <memory>

#include "checkpoint/checkpoint.h"
#include "checkpoint/plan/plan.h"

namespace winnow {

// How an exported checkpoint stores its experts.
enum class Layout {
  kStock,    // an expert for every router slot, as transformers expects
  kCompact,  // each expert once, and a map from the slots
};

// The size of a checkpoint's weights. `expert_bytes` is the routed experts' part of `bytes`.
struct WeightSize {
  int64_t parameters = 0;
  int64_t bytes = 0;
  int64_t expert_bytes = 0;
  int64_t active_parameters =
      0;  // all but those of the routed experts that a token does not choose
};

// A checkpoint seen through a plan. The decoder and the exporter both read this view, whose tensors
// are already rounded to the stored form, so what was evaluated is what is written.
class Variant {
 public:
  // Throws an InputError if the plan does not fit the checkpoint. An empty plan changes nothing.
  explicit Variant(std::shared_ptr<const Checkpoint> checkpoint, Plan plan = {});

  const Checkpoint& checkpoint() const { return *checkpoint_; }
  // Returns the plan, completed with an entry for every MoE layer.
  const Plan& plan() const { return plan_; }

  // Returns the same checkpoint with no plan.
  Variant Unchanged() const { return Variant(checkpoint_); }

  // Returns the neurons of each routed expert.
  int width() const;

  // Replaces one layer's plan and its part of Plan::stored. The number of slots and the width must
  // not change.
  void Revise(int layer, LayerPlan plan, StoredBySource stored = {});

  // Returns one of a router's tensors, for the plan's slots. `name` is its name within the MoE
  // block. A quantised weight is decoded.
  Tensor RouterTensor(int layer, const std::string& name) const;
  // Returns the decoded form of Stored(layer, expert). Any decoding happens on `device`.
  Expert ExpertAt(int layer, int expert, at::Device device = at::kCPU) const;
  // Returns an expert in the stored format. `expert` indexes the layer's planned experts. Copies
  // and experts in Plan::stored are returned as they are; others are computed and rounded on each
  // call.
  StoredExpert Stored(int layer, int expert) const;
  // Returns tensors of the names, types and shapes of Stored(layer, expert), without computing it.
  StoredExpert Form(int layer, int expert) const;
  // Returns `computed` in the stored format of the planned expert that it would replace.
  StoredExpert Encoded(int layer, int expert, const Expert& computed) const;
  // Returns whether a planned expert is an unchanged copy of one of the checkpoint's.
  bool IsCopy(int layer, int expert) const;
  // Returns whether any planned expert is merged or fitted, rather than copied.
  bool Computes() const;
  // Takes the expert's mapped pages out of this process's memory.
  void Evict(int layer, int expert) const;

  // Returns a decoded weight of a layer that is no router and no routed expert, as
  // Checkpoint::Weight() does. `name` is relative to the layer. Only a narrowed shared expert
  // differs from the checkpoint's, since padding does not change what one computes.
  Tensor TrunkWeight(int layer, const std::string& name, at::Device device) const;

  // Returns the indices of the planned experts in the order that `layout` stores them. The stock
  // layout repeats an expert that serves several slots.
  std::vector<int> StoredExperts(int layer, Layout layout) const;
  // Returns the size of an export in `layout`. It leaves out any block for multi-token prediction.
  WeightSize Size(Layout layout) const;

 private:
  std::shared_ptr<const Checkpoint> checkpoint_;
  Plan plan_;
};

// Returns the bytes of memory needed to compute and round one merged expert of this model.
inline int64_t MergeBytes(const ModelConfig& config) {
  return MergeBytes(config.expert_size(), config.expert_width);
}

// Returns `expert` rounded to the type of the layer's experts (bfloat16 if they are quantised), and
// mapped from a temporary file on the disk that holds `near`. If `near` is empty, the result stays
// in CPU memory.
Expert Spilled(const Expert& expert, const Checkpoint& checkpoint, int layer, const Path& near,
               Mapping mapping = Mapping::kReadOnly);

}  // namespace winnow
