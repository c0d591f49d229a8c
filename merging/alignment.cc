#include "merging/alignment.h"

#include "merging/assignment.h"

namespace winnow {

Tensor AlignByWeights(const LayerView& layer, const Expert& leader, const Expert& member) {
  const auto neurons = [](const Expert& expert) {  // [width, 3 * hidden]
    const Tensor down = expert.down.t().contiguous();
    return expert.gate.defined() ? at::cat({expert.gate, expert.up, down}, 1)
                                 : at::cat({expert.up, down}, 1);
  };
  const Tensor gains = layer.DotProducts(neurons(leader), neurons(member));
  return Indices(BestAssignment(ToVector<double>(gains), gains.size(0)));
}

// The gains between all pairs of neurons are held in float32 and twice in float64.
int64_t AlignmentBytes(const MoeShape& shape) { return int64_t{20} * shape.width * shape.width; }

}  // namespace winnow
