#pragma once

#include "calibration/strategy.h"

namespace winnow {

// The indices of the `count` highest scores, ascending. A tie goes to the lower index.
std::vector<int> Highest(const Tensor& scores, int64_t count);

// Pruning: each layer keeps its most salient experts, with their order, bytes and router rows.
class Prune : public Strategy {
 public:
  bool keeps_router() const final { return false; }
  Plan Make(const Statistics& statistics, const Budget& budget,
            const Checkpoint& checkpoint) const final;

 protected:
  // [experts], finite.
  virtual Tensor Saliency(const LayerView& layer, const Budget& budget) const = 0;
};

}  // namespace winnow
