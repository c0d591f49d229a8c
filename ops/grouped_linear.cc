#include "ops/grouped_linear.h"

#include <numeric>

#include <ATen/ops/_grouped_mm.h>
#include <ATen/ops/linear.h>

#include "ops/kernel_check.h"

namespace winnow {
namespace {

// A CPU's bfloat16 product is several times slower than float32's unless it has units for it.
Tensor LinearInType(const Tensor& x, const Tensor& weight, const Runtime& runtime) {
  const bool widen = x.is_cpu() && runtime.products != CpuProducts::kBfloat16Tiles;
  const at::ScalarType type = widen ? AccumulationType(x.scalar_type()) : x.scalar_type();
  return at::linear(x.to(type), weight.to(type)).to(x.scalar_type());
}

Tensor GroupedLinearPlain(const Tensor& x, const Tensor& stack, const RowGroups& groups,
                          const Runtime& runtime) {
  if (stack.size(0) == 1) return LinearInType(x, stack.squeeze(0), runtime);
  std::vector<Tensor> parts = x.split_with_sizes(groups.sizes);
  const std::vector<Tensor> weights = stack.unbind();
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = LinearInType(parts[i], weights[i], runtime);
  return at::cat(parts);
}

// The product and both its gradients, for experts of unequal loads. The first has no tokens.
Problem GroupedLinearProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const int64_t mean = shape.tokens * shape.top_k / shape.experts;
  std::vector<int64_t> sizes(shape.experts);
  for (int64_t expert = 0; expert < shape.experts; ++expert)
    sizes[expert] = PaddedGroupSize(expert % 3 * mean, at::kBFloat16);
  const RowGroups groups(sizes, runtime.device);
  const int64_t rows = std::reduce(sizes.begin(), sizes.end());
  const Tensor x = inputs.Values({rows, shape.hidden});
  const Tensor stack = inputs.Values({shape.experts, shape.width, shape.hidden}, 0.25);
  const Tensor gradient = inputs.Values({rows, shape.width}, 0.25);
  const auto run = [=]() -> Problem::Results {
    const Tensor input = x.detach().requires_grad_();
    const Tensor weights = stack.detach().requires_grad_();
    const Tensor out = GroupedLinear(input, weights, groups, runtime);
    out.backward(gradient);
    return {out.detach(), input.grad(), weights.grad()};
  };
  return {run, 6.0 * static_cast<double>(rows * shape.hidden * shape.width)};
}

bool OnDeviceInBfloat16(const Runtime& runtime) {
  return runtime.on_device() && runtime.dtype == at::kBFloat16;
}

std::vector<KernelShape> GroupedLinearShapes(const Runtime& /*runtime*/) {
  return {{.hidden = 16, .width = 8}, {.tokens = 131, .hidden = 272, .experts = 4, .width = 48}};
}

KernelCheck grouped_linear({"grouped-linear", OnDeviceInBfloat16, GroupedLinearProblem,
                            GroupedLinearShapes, Used::kInPasses});

}  // namespace

RowGroups::RowGroups(std::vector<int64_t> group_sizes, at::Device device)
    : sizes(std::move(group_sizes)), ends(Indices(sizes).cumsum(0, at::kInt).to(device)) {}

at::ScalarType TrainingType(const Runtime& runtime) {
  const at::ScalarType type = runtime.arithmetic();
  const bool narrow = type == at::kBFloat16 || (type == at::kHalf && runtime.on_device());
  return narrow ? at::kBFloat16 : at::kFloat;
}

int64_t PaddedGroupSize(int64_t rows, at::ScalarType type) {
  constexpr int64_t kStep = 32;
  return type == at::kBFloat16 ? std::max(kStep, (rows + kStep - 1) / kStep * kStep) : rows;
}

Tensor GroupedLinear(const Tensor& x, const Tensor& stack, const RowGroups& groups,
                     const Runtime& runtime) {
  // The library's product takes rows of whole 16 bytes, and fewer than 1,024 groups.
  const bool fits = x.scalar_type() == at::kBFloat16 && stack.size(0) < 1'024 &&
                    stack.size(1) % 8 == 0 && stack.size(2) % 8 == 0;
  if (!fits || !grouped_linear.Allows(WithArithmetic(runtime, at::kBFloat16)))
    return GroupedLinearPlain(x, stack, groups, runtime);
  return at::_grouped_mm(x, stack.transpose(1, 2), groups.ends);
}

// As a product, because the gradient of an index would be summed in no fixed order on a GPU.
Tensor ForEachRow(const Tensor& stack, const RowGroups& groups) {
  if (stack.size(0) == 1) return stack;
  const int64_t rows = std::reduce(groups.sizes.begin(), groups.sizes.end());
  const Tensor group = (at::arange(rows, groups.ends.options()).unsqueeze(1) >= groups.ends)
                           .sum(1, /*keepdim=*/true);
  return (group == at::arange(stack.size(0), group.options())).to(stack.scalar_type()).mm(stack);
}

}  // namespace winnow
