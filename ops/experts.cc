#include "ops/experts.h"

#include <ATen/ops/silu.h>

#include "ops/cpu/rows.h"
#include "ops/gpu/forms.h"
#include "ops/kernel_check.h"
#include "ops/linear.h"
#include "ops/product_tasks.h"
#include "ops/upload.h"

namespace winnow {
namespace {

Tensor ActivationsPlain(const Tensor& x, const Expert& expert, const Runtime& runtime) {
  return at::silu(Linear(x, expert.gate, runtime)).mul_(Linear(x, expert.up, runtime));
}

Tensor RunExpertsPlain(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                       const Runtime& runtime) {
  const std::vector<int64_t> ends = ToVector<int64_t>(routing.ends);
  Tensor out = x.new_empty({ends.back(), x.size(1)});
  for (int64_t e = 0, begin = 0; e < std::ssize(ends); begin = ends[e++]) {
    if (begin == ends[e]) continue;
    const Tensor rows = x.index_select(0, routing.sources.slice(0, begin, ends[e]));
    out.slice(0, begin, ends[e])
        .copy_(Linear(ActivationsPlain(rows, bank.each[e], runtime), bank.each[e].down, runtime));
  }
  return out;
}

// float32 [rows, width]. Neither the gathered rows nor the two products leave the cache.
Tensor ActivationsCpu(const Tensor& x, const Tensor& sources, std::span<const int64_t> ends,
                      std::span<const Expert> experts) {
  TORCH_CHECK(ends.size() == experts.size());
  const int64_t width = experts[0].gate.size(0);
  Tensor out = at::empty({ends.back(), width}, at::kFloat);
  auto* all = out.data_ptr<float>();
  const auto activate = [&](const ProductTask& task, cpu::Multiplier& multiplier) {
    thread_local std::vector<float> up;
    up.resize(std::max<size_t>(up.size(), task.rows * task.columns));
    float* gate = all + task.row * width + task.column;
    const Expert& expert = experts[task.group];
    multiplier.Multiply(CpuWeights(expert.gate, x.size(1), task.column, task.columns), gate, width);
    multiplier.Multiply(CpuWeights(expert.up, x.size(1), task.column, task.columns), up.data(),
                        task.columns);
    for (int64_t row = 0; row < task.rows; ++row) {
      cpu::Gate(gate + row * width, &up[row * task.columns], task.columns);
    }
  };
  ForEachProductTask(x.to(at::kFloat).contiguous(), sources, ends, width, activate);
  return out;
}

Tensor RunExpertsCpu(const Tensor& x, const Routing& routing, const ExpertBank& bank) {
  const std::vector<int64_t> ends = ToVector<int64_t>(routing.ends);
  const Tensor inner = ActivationsCpu(x, routing.sources, ends, bank.each);
  const int64_t hidden = x.size(1);
  const Tensor out = at::empty({ends.back(), hidden}, at::kFloat);
  auto* to = out.data_ptr<float>();
  const auto project = [&](const ProductTask& task, cpu::Multiplier& multiplier) {
    const Tensor& down = bank.each[task.group].down;
    multiplier.Multiply(CpuWeights(down, inner.size(1), task.column, task.columns),
                        to + task.row * hidden + task.column, hidden);
  };
  ForEachProductTask(inner, {}, ends, hidden, project);
  return out.to(x.scalar_type());
}

bool Applies(const Runtime& runtime) { return runtime.gpu_kernels() || WideningApplies(runtime); }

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
  return {[=]() -> Problem::Results { return {RunExperts(x, routing, bank, runtime)}; },
          2.0 * static_cast<double>(numbers * shape.tokens * shape.top_k),
          inputs.WeightBytes(numbers * used.item<int64_t>())};
}

// Few rows and many, in sizes that a GPU can and cannot load 16 bytes at a time. The first leaves
// experts with no tokens.
std::vector<KernelShape> CheckedShapes(const Runtime& runtime) {
  const int64_t many = runtime.device.is_cuda() ? 2'051 : 131;
  return {{.tokens = 1},
          {.tokens = 2, .hidden = 272, .width = 48},
          {.tokens = 40, .hidden = 72, .width = 48},
          {.tokens = many, .hidden = 11, .experts = 3, .top_k = 2, .width = 7},
          {.tokens = many, .hidden = 16, .experts = 3, .top_k = 2, .width = 8}};
}

KernelCheck activations({"activations", Applies, ActivationsProblem, CheckedShapes,
                         Used::kInPasses});
KernelCheck routed_experts({"experts", Applies, ExpertsProblem, CheckedShapes});

}  // namespace

ExpertBank PlaceExperts(int64_t count, const std::function<Expert(int64_t)>& stored,
                        const Runtime& runtime) {
  ExpertBank bank;
  for (int64_t e = 0; e < count; ++e) {
    const auto [gate, up, down] = stored(e);
    if (!runtime.gpu_kernels()) {
      bank.each.push_back({Place(gate, runtime), Place(up, runtime), Place(down, runtime)});
      continue;
    }
    if (e == 0) {
      bank.gate_up = at::empty({count, 2 * gate.size(0), gate.size(1)}, runtime.options());
      bank.down = at::empty({count, down.size(0), down.size(1)}, runtime.options());
    }
    const std::vector<Tensor> halves = bank.gate_up[e].chunk(2);
    const Expert& placed = bank.each.emplace_back(Expert{halves[0], halves[1], bank.down[e]});
    Upload(gate, placed.gate);
    Upload(up, placed.up);
    Upload(down, placed.down);
  }
  return bank;
}

Tensor Activations(const Tensor& x, const ExpertBank& bank, int64_t expert,
                   const Runtime& runtime) {
  if (!activations.Allows(runtime)) return ActivationsPlain(x, bank.each.at(expert), runtime);
  if (runtime.gpu_kernels()) return gpu::Gated(Linear(x, bank.gate_up[expert], runtime), runtime);
  const int64_t rows = x.size(0);
  return ActivationsCpu(x, {}, {&rows, 1}, {&bank.each.at(expert), 1}).to(x.scalar_type());
}

Tensor RunExperts(const Tensor& x, const Routing& routing, const ExpertBank& bank,
                  const Runtime& runtime) {
  if (!routed_experts.Allows(runtime)) return RunExpertsPlain(x, routing, bank, runtime);
  if (runtime.gpu_kernels()) return gpu::RunExperts(x, routing, bank, runtime);
  return RunExpertsCpu(x, routing, bank);
}

bool ExpertsWaitForHost(int64_t rows, const ExpertBank& bank, const Runtime& runtime) {
  return !runtime.gpu_kernels() || !routed_experts.Allows(runtime) ||
         gpu::ExpertsWaitForHost(rows, bank, runtime);
}

ExpertBank RandomExperts(int64_t count, ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const auto draw = [&](int64_t /*expert*/) {
    return Expert{inputs.Weight(shape.width, shape.hidden),
                  inputs.Weight(shape.width, shape.hidden),
                  inputs.Weight(shape.hidden, shape.width)};
  };
  return PlaceExperts(count, draw, inputs.runtime());
}

}  // namespace winnow
