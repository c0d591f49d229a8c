#include "ops/combine.h"

#include <cmath>

#include <ATen/ops/embedding_bag.h>

#include "ops/autograd.h"
#include "ops/cpu/rows.h"
#include "ops/gpu/forms.h"
#include "ops/host_elements.h"
#include "ops/kernel_check.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

RoutedStatistics SumBySlot(const Tensor& norms, const Routing& routing, int64_t slots) {
  const auto sum = [&](const Tensor& values) { return BySlot(values, routing, slots).sum(0); };
  return {norms, sum(norms.new_ones(norms.sizes())), sum(norms),
          sum(routing.gates * norms.to(at::kDouble))};
}

RoutedStatistics CombinePlain(const Tensor& stream, double scale, const Tensor& outputs,
                              const Routing& routing, int64_t slots) {
  const at::ScalarType wide = AccumulationType(stream.scalar_type());
  Tensor sum = stream.new_zeros(stream.sizes(), wide);
  std::vector<Tensor> norms;
  for (int64_t rank = 0; rank < routing.rows.size(1); ++rank) {
    const Tensor output = outputs.index_select(0, routing.rows.select(1, rank)).to(wide);
    sum.add_(output * routing.gates.narrow(1, rank, 1));
    if (slots > 0) norms.push_back(output.square().sum(1).sqrt_());
  }
  stream.add_(sum.to(stream.scalar_type()).mul_(scale));
  if (slots == 0) return {};
  return SumBySlot(at::stack(norms, 1).to(at::kFloat), routing, slots);
}

RoutedStatistics CombineCpu(const Tensor& stream, float scale, const Tensor& outputs,
                            const Routing& routing, int64_t slots) {
  const int64_t tokens = stream.size(0);
  const int64_t hidden = stream.size(1);
  const int64_t k = routing.rows.size(1);
  const Tensor norms = at::empty({tokens, k}, at::kFloat);
  float* to = HostElements(stream, {tokens, hidden});
  const float* from = HostElements(outputs, {tokens * k, hidden});
  const auto* rows = HostElements<int64_t>(routing.rows, {tokens, k});
  const float* gates = HostElements(routing.gates, {tokens, k});
  auto* norm = norms.data_ptr<float>();
  ParallelRanges(tokens, RowsPerTask(k * hidden), [&](int64_t begin, int64_t end) {
    std::vector<float> sum;
    for (int64_t token = begin; token < end; ++token) {
      sum.assign(hidden, 0);
      for (int64_t i = token * k; i < (token + 1) * k; ++i) {
        norm[i] = std::sqrt(cpu::AddScaled(sum.data(), from + rows[i] * hidden, gates[i], hidden));
      }
      cpu::AddScaled(to + token * hidden, sum.data(), scale, hidden);
    }
  });
  return slots == 0 ? RoutedStatistics() : SumBySlot(norms, routing, slots);
}

Problem CombineProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Tensor stream = inputs.Values({shape.tokens, shape.hidden});
  const Tensor outputs = inputs.Values({shape.tokens * shape.top_k, shape.hidden}, 4);
  const Routing routing = RandomRouting(shape.tokens, shape.experts, shape.top_k, runtime.device);
  const auto run = [=]() -> Problem::Results {
    const auto [norms, count, norm, gated_norm] =
        CombineExperts(stream, 0.75, outputs, routing, shape.experts, runtime);
    return {stream, norms, count, norm, gated_norm};
  };
  // The counts must be exact, and the form with no statistics is checked too.
  const auto judged = [=](Problem::Results results) {
    results[2] = results[2].to(at::kLong);
    results.push_back(stream.new_zeros(stream.sizes()));
    CombineExperts(results.back(), 1, outputs, routing, 0, runtime);
    return results;
  };
  return {.run = run,
          .bytes = inputs.Bytes(2 * stream.numel() + outputs.numel()),
          .judged = judged,
          .exact = {1, 3, 4}};
}

std::vector<KernelShape> CombineShapes(const Runtime& runtime) {
  const int64_t many = runtime.device.is_cuda() ? 4'099 : 139;
  return {{},
          {.tokens = 1, .hidden = 2'056, .experts = 12, .top_k = 10},
          {.tokens = many, .hidden = 16, .experts = 33, .top_k = 8}};
}

KernelCheck combine({"combine", OnGpuOrInFloat32, CombineProblem, CombineShapes});

}  // namespace

Tensor BySlot(const Tensor& values, const Routing& routing, int64_t slots) {
  return values.new_zeros({values.size(0), slots}, at::kDouble)
      .scatter_(1, routing.selected, values.to(at::kDouble));
}

RoutedStatistics CombineExperts(const Tensor& stream, double scale, const Tensor& outputs,
                                const Routing& routing, int64_t slots, const Runtime& runtime) {
  if (Tracked(stream, outputs, routing.gates) || !combine.Allows(runtime))
    return CombinePlain(stream, scale, outputs, routing, slots);
  if (runtime.gpu_kernels()) {
    return gpu::CombineExperts(stream, scale, outputs, routing, slots, runtime);
  }
  return CombineCpu(stream, static_cast<float>(scale), outputs, routing, slots);
}

Tensor WeightedRows(const Tensor& table, const Tensor& rows, const Tensor& weights) {
  const Tensor starts = at::arange(0, rows.numel(), rows.size(1), rows.options());
  return std::get<0>(at::embedding_bag(table, rows.flatten(), starts, /*scale_grad_by_freq=*/false,
                                       /*mode=*/0, /*sparse=*/false, weights.flatten()));
}

}  // namespace winnow
