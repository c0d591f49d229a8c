#include "ops/linear.h"

#include <algorithm>

#include <ATen/ops/mm.h>

#include "ops/kernel_check.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

// One thread's task is at most this block of the output.
constexpr int64_t kTaskRows = 128;
constexpr int64_t kTaskColumns = 192;

// A processor's own bfloat16 products beat a widening one.
bool WideningApplies(const Runtime& runtime) {
  return runtime.device.is_cpu() && !(runtime.dtype == at::kBFloat16 && CpuHasBfloat16());
}

double WideningError(const Runtime& runtime) {
  const std::vector<int64_t> counts = {7, 0, 1, kTaskRows + 2};
  const Tensor x = UniformTensor({kTaskRows + 10, 43}, 1, runtime);
  double error = 0;
  for (const at::ScalarType stored : {at::kFloat, at::kBFloat16, at::kHalf}) {
    if (runtime.dtype != at::kFloat && stored != runtime.dtype) continue;
    const std::vector<Tensor> weights =
        UniformTensor({4, kTaskColumns + 5, 43}, 2, runtime).to(stored).unbind();
    error = std::max(error, RelativeError(GroupedLinearCpu(x, weights, counts),
                                          GroupedLinearPlain(x, weights, counts)));
  }
  return error;
}

KernelCheck widening_product("product", WideningApplies, WideningError);

}  // namespace

at::ScalarType PlacedType(at::ScalarType stored, const Runtime& runtime) {
  return runtime.dtype == at::kFloat && widening_product.Allows(runtime) ? stored : runtime.dtype;
}

Tensor Place(const Tensor& weight, const Runtime& runtime) {
  return weight.to(runtime.device).to(PlacedType(weight.scalar_type(), runtime)).contiguous();
}

Tensor Linear(const Tensor& x, const Tensor& weight, const Runtime& runtime) {
  const int64_t rows = x.size(0);
  return GroupedLinear(x, {&weight, 1}, {&rows, 1}, runtime);
}

Tensor GroupedLinear(const Tensor& x, std::span<const Tensor> weights,
                     std::span<const int64_t> counts, const Runtime& runtime) {
  return widening_product.Allows(runtime) ? GroupedLinearCpu(x, weights, counts)
                                          : GroupedLinearPlain(x, weights, counts);
}

Tensor GroupedLinearPlain(const Tensor& x, std::span<const Tensor> weights,
                          std::span<const int64_t> counts) {
  Tensor out = at::empty({x.size(0), weights[0].size(0)}, x.options());
  int64_t row = 0;
  for (size_t group = 0; group < weights.size(); row += counts[group++]) {
    if (counts[group] == 0) continue;
    Tensor rows = out.narrow(0, row, counts[group]);
    at::mm_out(rows, x.narrow(0, row, counts[group]), weights[group].to(x.scalar_type()).t());
  }
  return out;
}

cpu::Product CpuProduct(const float* x, int64_t rows, const Tensor& weight, int64_t column,
                        int64_t columns, float* out, int64_t out_stride) {
  const at::ScalarType stored = weight.scalar_type();
  TORCH_CHECK(weight.is_cpu() && weight.is_contiguous() && column + columns <= weight.size(0));
  TORCH_CHECK(stored == at::kFloat || stored == at::kBFloat16 || stored == at::kHalf);
  const cpu::WeightType type = stored == at::kFloat      ? cpu::WeightType::kFloat32
                               : stored == at::kBFloat16 ? cpu::WeightType::kBfloat16
                                                         : cpu::WeightType::kFloat16;
  const int64_t width = weight.size(1);
  const char* first =
      static_cast<const char*>(weight.const_data_ptr()) + column * width * weight.element_size();
  return {x, first, type, out, rows, columns, width, out_stride};
}

Tensor GroupedLinearCpu(const Tensor& x, std::span<const Tensor> weights,
                        std::span<const int64_t> counts) {
  const Tensor input = x.to(at::kFloat).contiguous();
  const int64_t width = input.size(1);
  const int64_t columns = weights[0].size(0);
  const Tensor out = at::empty({input.size(0), columns}, at::kFloat);
  const float* from = input.const_data_ptr<float>();
  auto* to = out.data_ptr<float>();

  std::vector<cpu::Product> tasks;
  int64_t begin = 0;
  for (size_t group = 0; group < weights.size(); begin += counts[group++]) {
    const int64_t end = begin + counts[group];
    TORCH_CHECK(weights[group].sizes().equals({columns, width}) && end <= input.size(0));
    for (int64_t row = begin; row < end; row += kTaskRows) {
      for (int64_t column = 0; column < columns; column += kTaskColumns) {
        tasks.push_back(CpuProduct(from + row * width, std::min(kTaskRows, end - row),
                                   weights[group], column, std::min(kTaskColumns, columns - column),
                                   to + row * columns + column, columns));
      }
    }
  }
  ParallelFor(std::ssize(tasks), [&](int64_t task) { cpu::Multiply(tasks[task]); });
  return out.to(x.scalar_type());
}

}  // namespace winnow
