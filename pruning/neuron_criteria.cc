// The built-in ways to choose an expert's neurons.

#include <ATen/ops/cholesky_inverse.h>
#include <ATen/ops/linalg_cholesky.h>
#include <ATen/ops/linalg_vector_norm.h>

#include "strategy/neuron_criterion.h"
#include "strategy/saliency.h"

namespace winnow {
namespace {

Tensor Inverse(const Tensor& positive_definite) {
  return at::cholesky_inverse(at::linalg_cholesky(positive_definite));
}

class Plain : public NeuronCriterion {
  KeptNeurons Keep(const Expert& expert, const Tensor& gram, int width) const override {
    const Tensor energies = gram.diagonal() * expert.down.to(at::kFloat).square().sum(0);
    return {Indices(Highest(energies, width), gram.device())};
  }
};

// Optimal Brain Surgeon, on whole neurons. After each step the down projection is the damped
// least-squares fit of the expert's output on the neurons that are left.
class Surgeon {
 public:
  Surgeon(const Expert& expert, const Tensor& gram)
      : step_((gram.size(0) + kSteps - 1) / kSteps),
        left_(at::arange(gram.size(0), gram.options().dtype(at::kLong))),
        inverse_(Inverse(Damped(gram, kDamping)).contiguous()),
        outputs_(expert.down.t().contiguous().to(at::kFloat, false, /*copy=*/true)) {}

  KeptNeurons NarrowTo(int64_t width) {
    while (left_.size(0) > width) StepTo(std::max(width, left_.size(0) - step_));
    return {left_, outputs_.index_select(0, left_).t()};
  }

 private:
  static constexpr double kDamping = 0.05;
  static constexpr int64_t kSteps = 16;  // that it would take to remove all the neurons

  void StepTo(int64_t width) {
    const Tensor losses = at::linalg_vector_norm(outputs_, 2, 1).square_() / inverse_.diagonal();
    const Tensor order =
        losses.index_select(0, left_).argsort(/*stable=*/true, /*dim=*/0, /*descending=*/true);
    const Tensor removed = left_.index_select(0, order.slice(0, width));
    left_ = std::get<0>(left_.index_select(0, order.slice(0, 0, width)).sort());

    const Tensor rows = inverse_.index_select(0, removed);
    const Tensor shares = rows.t().mm(Inverse(rows.index_select(1, removed)));
    outputs_.addmm_(shares, outputs_.index_select(0, removed), /*beta=*/1, /*alpha=*/-1);
    inverse_.addmm_(shares, rows, /*beta=*/1, /*alpha=*/-1);
  }

  int64_t step_;
  Tensor left_;  // the neurons, ascending
  // These two keep a row for every neuron. That of a removed one is about 0, and is never read.
  Tensor inverse_;  // of the damped Gram matrix
  Tensor outputs_;  // the down projection, transposed
};

class SecondOrder : public NeuronCriterion {
  KeptNeurons Keep(const Expert& expert, const Tensor& gram, int width) const override {
    return Surgeon(expert, gram).NarrowTo(width);
  }
};

const bool kPlain = NeuronCriterionRegistry().Add<Plain>(
    {"plain", "keeps the neurons that add most to the expert's output, and changes no weight"});
const bool kSecondOrder = NeuronCriterionRegistry().Add<SecondOrder>(
    {"second-order", "drops the neurons that the others can best stand in for, and lets them"});

}  // namespace
}  // namespace winnow
