// Fitting an MoE block's experts to examples, by Adam.
#pragma once

#include <functional>

#include "ops/expert.h"

namespace winnow {

// Inputs of an MoE block with the outputs that its routed experts should give, all on the device.
// In a job, each rank holds a consecutive share of the examples.
struct Examples {
  Tensor x;           // a row for each token, as MoeBlock describes it
  Tensor target;      // float32 [tokens, hidden]
  Tensor weights;     // float32 [tokens]: the weight of each token's squared error
  int64_t first = 0;  // the index of this share's first example among those of all ranks
};

// Trains copies of some of a block's experts. A token's output is the gated sum over the copies
// that it chooses. If all the block's experts are copied, the router is trained too.
class ExpertTrainer {
 public:
  virtual ~ExpertTrainer() = default;

  // Adds `scale` times the experts' output for `x` to float32 `total` [tokens, hidden].
  virtual void AddOutput(const Tensor& x, double scale, const Tensor& total) const = 0;
  // Makes one pass over the examples in the order of `order`, which holds int64 indices into the
  // examples of all ranks. The learning rate goes linearly from `first_rate` to `last_rate`, and is
  // measured in standard deviations of each weight tensor.
  virtual void Train(const Examples& examples, const Tensor& order, double first_rate,
                     double last_rate) = 0;

  // Returns the size of a token's output, which is MoeShape::hidden.
  virtual int64_t output_size() const = 0;
  // Returns whether every weight is still finite, even in float16.
  virtual bool IsFinite() const = 0;
  // Calls `take` with each expert in turn, in float32.
  virtual void ForEachExpert(const std::function<void(const Expert&)>& take) const = 0;
  // Returns the router's weight: float32 [slots, hidden].
  virtual Tensor RouterWeight() const = 0;
};

}  // namespace winnow
