#include "ops/experts.h"

#include <ATen/ops/bincount.h>
#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/silu.h>

#include "ops/linear.h"

namespace winnow {
namespace {

// Overwrites `gate`.
Tensor Gated(Tensor gate, const Tensor& up) {
  // LibTorch's scalar tail rounds differently from its vector loop. Padding keeps the last rows out
  // of it, so that their values do not depend on how the experts happen to be numbered.
  constexpr int64_t kVectors = 64;
  const int64_t tail = gate.numel() % kVectors;
  if (tail == 0) return at::silu_(gate).mul_(up);
  const Tensor padded = at::cat({gate.flatten(), gate.new_zeros({kVectors - tail})});
  return at::silu(padded).narrow(0, 0, gate.numel()).view(gate.sizes()).mul_(up);
}

}  // namespace

Tensor Activations(const Tensor& x, const Expert& expert, const Runtime& runtime) {
  return Gated(Linear(x, expert.gate, runtime), Linear(x, expert.up, runtime));
}

Routing Route(const Tensor& x, const Tensor& router, int64_t k, bool renormalize,
              const Runtime& runtime) {
  // Here a rounding error can change which expert runs, and a float32 sum's own error is as large
  // as that of its inputs. The product is small enough to afford float64.
  const Tensor product = runtime.dtype == at::kFloat
                             ? x.to(at::kDouble).mm(router.to(at::kDouble).t())
                             : Linear(x, router, runtime);
  const Tensor selected = std::get<1>(product.topk(k, 1));
  const Tensor logits = product.to(at::kFloat);
  const Tensor gates = logits.softmax(1).gather(1, selected);
  return {logits, selected, renormalize ? gates / gates.sum(1, /*keepdim=*/true) : gates};
}

ExpertOutputs RunExperts(const Tensor& x, const Tensor& choices, std::span<const Expert> experts,
                         const Runtime& runtime) {
  const Tensor flat = choices.flatten();
  const Tensor order = flat.argsort(/*stable=*/true, /*dim=*/0, /*descending=*/false);
  const std::vector<int64_t> counts =
      ToVector<int64_t>(at::bincount(flat, {}, std::ssize(experts)));
  const auto project = [&](const Tensor& input, Tensor Expert::*matrix) {
    std::vector<Tensor> weights;
    weights.reserve(experts.size());
    for (const Expert& expert : experts) weights.push_back(expert.*matrix);
    return GroupedLinear(input, weights, counts, runtime);
  };
  const Tensor gathered = x.index_select(0, order.floor_divide(choices.size(1)));
  const Tensor inner = Gated(project(gathered, &Expert::gate), project(gathered, &Expert::up));
  const Tensor rows = at::empty(order.sizes(), order.options())
                          .scatter_(0, order, at::arange(order.numel(), order.options()));
  return {project(inner, &Expert::down), rows.view(choices.sizes())};
}

Tensor CombineExperts(const ExpertOutputs& outputs, const Tensor& gates) {
  const Tensor starts = at::arange(0, gates.numel(), gates.size(1), outputs.rows.options());
  constexpr int64_t kSum = 0;
  return std::get<0>(at::embedding_bag(outputs.sorted, outputs.rows.flatten(), starts,
                                       /*scale_grad_by_freq=*/false, kSum, /*sparse=*/false,
                                       gates.to(outputs.sorted.scalar_type()).flatten()));
}

}  // namespace winnow
