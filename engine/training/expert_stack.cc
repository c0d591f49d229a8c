#include "engine/training/expert_stack.h"

#include "ops/upload.h"

namespace winnow {

ExpertStack::ExpertStack(const Variant& variant, int layer, int64_t first, int64_t end,
                         const Runtime& runtime)
    : runtime_(runtime),
      first_(first),
      end_(end),
      activation_(variant.checkpoint().config().activation),
      gates_input_(variant.checkpoint().config().router.gates_input) {
  Expert stacks;
  for (auto index = static_cast<int>(first); index < end; ++index) {
    const Expert expert = variant.ExpertAt(layer, index, runtime.device);
    for (const ExpertPart& part : kExpertParts) {
      const Tensor& stored = expert.*part.tensor;
      Tensor& stack = stacks.*part.tensor;
      if (!stored.defined()) continue;
      if (!stack.defined()) {
        std::vector<int64_t> shape = stored.sizes().vec();
        shape.insert(shape.begin(), end - first);
        stack = at::empty(shape, runtime.options().dtype(at::kFloat));
      }
      Upload(stored, stack[index - first]);
    }
    variant.Evict(layer, index);
  }
  for (const ExpertPart& part : kExpertParts)
    parameters_.emplace_back(stacks.*part.tensor, TrainingType(runtime));
}

Tensor ExpertStack::GatedOutput(Tensor x, const Tensor& gates, const RowGroups& groups) const {
  Expert stacks;
  for (size_t i = 0; i < parameters_.size(); ++i)
    stacks.*kExpertParts[i].tensor = parameters_[i].value();
  const auto linear = [&](const Tensor& input, const Tensor& weights, const Tensor& biases) {
    if (!weights.defined()) return Tensor();
    const Tensor product =
        GroupedLinear(input.to(weights.scalar_type()), weights, groups, runtime_);
    return biases.defined() ? product + ForEachRow(biases, groups) : product;
  };
  if (gates_input_) x = x * gates;
  const Tensor neurons = Activate(linear(x, stacks.gate, stacks.gate_bias),
                                  linear(x, stacks.up, stacks.up_bias), activation_);
  if (gates_input_) return linear(neurons, stacks.down, stacks.down_bias);
  // The neurons are fewer than the outputs, so they take the gate.
  const Tensor output = linear(neurons * gates, stacks.down, {});
  return stacks.down_bias.defined() ? output + gates * ForEachRow(stacks.down_bias, groups)
                                    : output;
}

bool ExpertStack::IsFinite() const {
  return std::all_of(parameters_.begin(), parameters_.end(), [](const Parameter& parameter) {
    return !parameter.value().defined() || AllFinite(parameter.Exact().to(at::kHalf));
  });
}

std::vector<Expert> ExpertStack::Experts() const {
  std::vector<Expert> experts(end_ - first_);
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (!parameters_[i].value().defined()) continue;
    const Tensor stack = parameters_[i].Exact();
    for (int64_t index = 0; index < stack.size(0); ++index)
      experts[index].*kExpertParts[i].tensor = stack[index];
  }
  return experts;
}

}  // namespace winnow
