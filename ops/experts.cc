#include "ops/experts.h"

#include <ATen/ops/gelu.h>
#include <ATen/ops/silu.h>

#include "ops/autograd.h"
#include "ops/cpu/rows.h"
#include "ops/gpu/forms.h"
#include "ops/host_elements.h"
#include "ops/kernel_check.h"
#include "ops/linear.h"
#include "ops/product_tasks.h"
#include "ops/upload.h"

namespace winnow {
namespace {

Tensor ActivationsPlain(const Tensor& x, const Expert& expert, Activation activation,
                        const Runtime& runtime) {
  const auto linear = [&](const Tensor& weight, const Tensor& bias) {
    return weight.defined() ? Biased(Linear(x, weight, runtime), bias) : Tensor();
  };
  return Activate(linear(expert.gate, expert.gate_bias), linear(expert.up, expert.up_bias),
                  activation);
}

Tensor RunExpertsPlain(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                       const Runtime& runtime) {
  const std::vector<int64_t> ends = ToVector<int64_t>(routing.ends);
  Tensor out = x.new_empty({ends.back(), x.size(1)});
  for (int64_t e = 0, begin = 0; e < std::ssize(ends); begin = ends[e++]) {
    if (begin == ends[e]) continue;
    const Tensor rows = x.index_select(0, routing.sources.slice(0, begin, ends[e]));
    const Expert& expert = bank.each[e];
    const Tensor inner = ActivationsPlain(rows, expert, bank.activation, runtime);
    out.slice(0, begin, ends[e])
        .copy_(Biased(Linear(inner, expert.down, runtime), expert.down_bias));
  }
  return out;
}

// Writes the task's block of x * weight' + bias, whose rows are `stride` apart, to `out`.
void Multiply(const ProductTask& task, cpu::Multiplier& multiplier, const Tensor& weight,
              const Tensor& bias, float* out, int64_t stride) {
  multiplier.Multiply(CpuWeights(weight, weight.size(1), task.column, task.columns), out, stride);
  if (!bias.defined()) return;
  const float* biases = HostElements(bias, {weight.size(0)}) + task.column;
  for (int64_t row = 0; row < task.rows; ++row) {
    cpu::AddScaled(out + row * stride, biases, 1, task.columns);
  }
}

// Turns `gate` into the activations. It may overwrite `up`.
void ActivateRow(Activation activation, float* gate, float* up, int64_t count) {
  switch (activation.kind) {
    case Activation::kSilu:
      if (std::isfinite(activation.limit)) {
        for (int64_t i = 0; i < count; ++i) cuda::Limit(activation.limit, gate[i], up[i]);
      }
      return cpu::Gate(gate, up, count);
    case Activation::kGelu:
      // gelu(g) = silu(s g) / s, which lets it use the same vector code.
      for (int64_t i = 0; i < count; ++i) {
        cuda::Limit(activation.limit, gate[i], up[i]);
        const float slope = cuda::GeluSlope(gate[i]);
        gate[i] *= slope;
        up[i] /= slope;
      }
      return cpu::Gate(gate, up, count);
    case Activation::kClamped:
    case Activation::kSquaredRelu:
      for (int64_t i = 0; i < count; ++i)
        gate[i] = cuda::Activated<float>(activation, activation.gated() ? gate[i] : 0, up[i]);
  }
}

// float32 [rows, width]. Neither the gathered rows nor the two products leave the cache.
Tensor ActivationsCpu(const Tensor& x, const Tensor& sources, std::span<const int64_t> ends,
                      std::span<const Expert> experts, Activation activation,
                      CpuProducts products) {
  TORCH_CHECK(ends.size() == experts.size() && experts[0].up.size(1) == x.size(1));
  const int64_t width = experts[0].up.size(0);
  Tensor out = at::empty({ends.back(), width}, at::kFloat);
  auto* all = out.data_ptr<float>();
  const auto activate = [&](const ProductTask& task, cpu::Multiplier& multiplier) {
    thread_local std::vector<float> up;
    up.resize(std::max<size_t>(up.size(), task.rows * task.columns));
    float* gate = all + task.row * width + task.column;
    const Expert& expert = experts[task.group];
    if (activation.gated()) Multiply(task, multiplier, expert.gate, expert.gate_bias, gate, width);
    Multiply(task, multiplier, expert.up, expert.up_bias, up.data(), task.columns);
    for (int64_t row = 0; row < task.rows; ++row, gate += width)
      ActivateRow(activation, gate, &up[row * task.columns], task.columns);
  };
  ForEachProductTask(x.to(at::kFloat).contiguous(), sources, ends, width, products, activate);
  return out;
}

Tensor RunExpertsCpu(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                     CpuProducts products) {
  const std::vector<int64_t> ends = ToVector<int64_t>(routing.ends);
  const Tensor inner =
      ActivationsCpu(x, routing.sources, ends, bank.each, bank.activation, products);
  const int64_t hidden = x.size(1);
  const Tensor out = at::empty({ends.back(), hidden}, at::kFloat);
  auto* to = out.data_ptr<float>();
  const auto project = [&](const ProductTask& task, cpu::Multiplier& multiplier) {
    const Expert& expert = bank.each[task.group];
    Multiply(task, multiplier, expert.down, expert.down_bias, to + task.row * hidden + task.column,
             hidden);
  };
  ForEachProductTask(inner, {}, ends, hidden, products, project);
  return out.to(x.scalar_type());
}

bool HasExpertKernels(const Runtime& runtime) {
  return runtime.gpu_kernels() || runtime.cpu_kernels();
}

Problem ActivationsProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Tensor x = inputs.Values({shape.tokens, shape.hidden});
  const ExpertBank bank = RandomExperts(2, inputs);
  const auto run = [=, runtime = inputs.runtime()]() -> Problem::Results {
    return {Activations(x, bank, 1, runtime)};
  };
  return {run, 4.0 * static_cast<double>(shape.tokens * shape.hidden * shape.width)};
}

Problem ExpertsProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Tensor x = inputs.Values({shape.tokens, shape.hidden}, 1.5);
  const ExpertBank bank = RandomExperts(shape.experts, inputs);
  const Routing routing = RandomRouting(shape.tokens, shape.experts, shape.top_k, runtime.device);
  const int64_t numbers = 3 * shape.hidden * shape.width;
  const auto used = routing.ends.diff(1, 0, routing.ends.new_zeros({1})).count_nonzero();
  return {.run = [=]() -> Problem::Results { return {RunExperts(x, routing, bank, runtime)}; },
          .flops = 2.0 * static_cast<double>(numbers * shape.tokens * shape.top_k),
          .bytes = inputs.WeightBytes(numbers * used.item<int64_t>()),
          .rounds_midway = true};
}

// Few rows and many, in sizes that a GPU can and cannot load 16 bytes at a time. The first leaves
// experts with no tokens.
std::vector<KernelShape> ExpertShapes(const Runtime& runtime) {
  const int64_t many = runtime.device.is_cuda() ? 2'051 : 131;
  return {{.tokens = 1, .extras = false},
          {.tokens = 2, .hidden = 272, .width = 48, .extras = false},
          {.tokens = 40, .hidden = 72, .width = 48, .extras = false},
          {.tokens = many, .hidden = 11, .experts = 3, .top_k = 2, .width = 7, .extras = false},
          {.tokens = many, .hidden = 16, .experts = 3, .top_k = 2, .width = 8, .extras = false},
          {.tokens = 2, .hidden = 16, .width = 8}};
}

KernelCheck activations({"activations", HasExpertKernels, ActivationsProblem, ExpertShapes,
                         Used::kInPasses});
KernelCheck routed_experts({"experts", HasExpertKernels, ExpertsProblem, ExpertShapes});

// Makes room for `count` experts like this one.
void AllocateStacks(ExpertBank& bank, int64_t count, const Expert& like, const Runtime& runtime) {
  const int64_t width = like.up.size(0);
  const int64_t hidden = like.up.size(1);
  const int64_t rows = bank.activation.gated() ? 2 * width : width;
  bank.gate_up = at::empty({count, rows, hidden}, runtime.options());
  bank.down = at::empty({count, hidden, width}, runtime.options());
  if (!like.up_bias.defined()) return;
  bank.gate_up_bias = at::empty({count, rows}, runtime.options());
  bank.down_bias = at::empty({count, hidden}, runtime.options());
}

Expert InStacks(const ExpertBank& bank, int64_t e) {
  const auto halves = [&](const Tensor& stack) -> std::vector<Tensor> {
    return bank.activation.gated() ? stack[e].chunk(2) : std::vector{Tensor(), stack[e]};
  };
  const std::vector<Tensor> weights = halves(bank.gate_up);
  if (!bank.down_bias.defined()) return {weights[0], weights[1], bank.down[e]};
  const std::vector<Tensor> biases = halves(bank.gate_up_bias);
  return {weights[0], weights[1], bank.down[e], biases[0], biases[1], bank.down_bias[e]};
}

}  // namespace

Tensor Activate(const Tensor& gate, const Tensor& up, Activation activation) {
  if (const double limit = activation.limit; std::isfinite(limit)) {
    return Activate(gate.defined() ? gate.clamp_max(limit) : gate, up.clamp(-limit, limit),
                    {activation.kind});
  }
  switch (activation.kind) {
    case Activation::kSilu:
      return at::silu(gate) * up;
    case Activation::kClamped:
      return gate * (gate * cuda::kGateSlope).sigmoid() * (up + 1);
    case Activation::kGelu:
      return at::gelu(gate, "tanh") * up;
    case Activation::kSquaredRelu:
      return up.relu().square();
  }
  TORCH_CHECK(false, "no such activation");
}

ExpertBank LoadExperts(int64_t count, const std::function<Expert(int64_t)>& stored,
                       Activation activation, const Runtime& runtime) {
  ExpertBank bank{.activation = activation};
  for (int64_t e = 0; e < count; ++e) {
    const Expert expert = stored(e);
    if (!runtime.cpu_kernels() && e == 0) AllocateStacks(bank, count, expert, runtime);
    Expert& loaded = bank.each.emplace_back(runtime.cpu_kernels() ? Expert() : InStacks(bank, e));
    for (const ExpertPart& part : kExpertParts) {
      const Tensor& from = expert.*part.tensor;
      Tensor& to = loaded.*part.tensor;
      if (to.defined()) {
        Upload(from, to);
      } else if (from.defined()) {
        to = from.dim() == 2 ? LoadWeight(from, runtime)
                             : from.to(AccumulationType(runtime.dtype)).contiguous();
      }
    }
  }
  return bank;
}

Tensor Activations(const Tensor& input, const ExpertBank& bank, int64_t expert,
                   const Runtime& runtime) {
  const Expert& weights = bank.each.at(expert);
  const Tensor x = ExpertInput(input, weights.up.size(1));
  if (Tracked(x) || bank.tracked || !activations.Allows(runtime))
    return ActivationsPlain(x, weights, bank.activation, runtime);
  if (runtime.gpu_kernels()) {
    const Tensor bias = bank.gate_up_bias.defined() ? bank.gate_up_bias[expert] : Tensor();
    return gpu::Gated(Biased(Linear(x, bank.gate_up[expert], runtime), bias), bank.activation,
                      runtime);
  }
  const int64_t rows = x.size(0);
  return ActivationsCpu(x, {}, {&rows, 1}, {&weights, 1}, bank.activation, CheckedProducts(runtime))
      .to(x.scalar_type());
}

Tensor RunExpert(const Tensor& x, const ExpertBank& bank, int64_t expert, const Runtime& runtime) {
  const Expert& weights = bank.each.at(expert);
  return Biased(Linear(Activations(x, bank, expert, runtime), weights.down, runtime),
                weights.down_bias);
}

Tensor RunExperts(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                  const Runtime& runtime) {
  if (Tracked(x) || bank.tracked || !routed_experts.Allows(runtime))
    return RunExpertsPlain(x, routing, bank, runtime);
  if (runtime.gpu_kernels()) return gpu::RunExperts(x, routing, bank, runtime);
  return RunExpertsCpu(x, routing, bank, CheckedProducts(runtime));
}

bool ExpertsWaitForHost(int64_t rows, const ExpertBank& bank, const Runtime& runtime) {
  return !runtime.gpu_kernels() || !routed_experts.Allows(runtime) ||
         gpu::ExpertsWaitForHost(rows, bank, runtime);
}

ExpertBank RandomExperts(int64_t count, ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const auto draw = [&](int64_t /*expert*/) {
    Expert expert{inputs.Weight(shape.width, shape.hidden),
                  inputs.Weight(shape.width, shape.hidden),
                  inputs.Weight(shape.hidden, shape.width)};
    if (shape.extras) {
      expert.gate_bias = inputs.Values({shape.width}, 0.5);
      expert.up_bias = inputs.Values({shape.width}, 0.5);
      expert.down_bias = inputs.Values({shape.hidden}, 0.5);
    }
    return expert;
  };
  return LoadExperts(count, draw, shape.extras ? Activation{Activation::kClamped, 7} : Activation(),
                     inputs.runtime());
}

}  // namespace winnow
