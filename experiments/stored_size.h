#pragma once

#include "checkpoint/plan/variant.h"
#include "experiments/named_model.h"
#include "strategy/planning.h"

namespace winnow {

// The size of a model's weights on disk. It is exact if the weights are here, and is otherwise
// estimated from the config, which leaves out any vision tower. The model must outlive this.
class StoredSize {
 public:
  explicit StoredSize(NamedModel& model);

  const WeightSize& whole() const { return whole_; }
  // Returns the model's bytes when each layer is pruned to `experts` experts.
  int64_t BytesWith(int experts) const {
    return BytesWith({experts, config_.expert_width}, experts);
  }
  // Returns the bytes of the weights that `method` writes when it leaves layers of this shape.
  int64_t BytesAfter(const Method& method, LayerShape shape, Layout layout) const;
  // Returns the most bytes of weights that `method` writes within the budget.
  int64_t BytesAfter(const Method& method, const Budget& budget, Layout layout) const;
  // Returns the bytes of the routed experts alone, if each MoE layer has this shape.
  int64_t ExpertBytes(LayerShape shape) const;
  // Returns the bytes that the shared experts gain when the routed ones have this width. It is
  // negative if they are narrowed too.
  int64_t SharedGrowth(int width) const;

 private:
  int64_t BytesWith(LayerShape shape, int slots) const;
  // Returns the bytes that all routers lose when each is cut to this many slots.
  int64_t RouterSavings(int slots) const;

  const ModelConfig& config_;
  std::shared_ptr<const Checkpoint> checkpoint_;  // null without the weights
  WeightSize whole_;
  // The bytes of one slot in every layer's router. With a checkpoint, only those of its biases.
  int64_t slot_per_layer_ = 0;
};

}  // namespace winnow
