#include "ops/linear.h"

#include <algorithm>

#include "ops/autograd.h"
#include "ops/kernel_check.h"
#include "ops/product_tasks.h"
#include "ops/upload.h"

namespace winnow {
namespace {

int64_t Columns(std::span<const Tensor> weights) {
  int64_t columns = 0;
  for (const Tensor& weight : weights) columns += weight.size(0);
  return columns;
}

Tensor JoinedLinearPlain(const Tensor& x, std::span<const Tensor> weights) {
  std::vector<Tensor> parts;
  for (const Tensor& weight : weights) parts.push_back(x.mm(weight.to(x.scalar_type()).t()));
  return parts.size() == 1 ? parts[0] : at::cat(parts, 1);
}

Tensor JoinedLinearCpu(const Tensor& x, std::span<const Tensor> weights, CpuProducts products) {
  const int64_t rows = x.size(0);
  const int64_t columns = Columns(weights);
  const Tensor out = at::empty({rows, columns}, at::kFloat);
  auto* to = out.data_ptr<float>();
  const auto multiply = [&](const ProductTask& task, cpu::Multiplier& multiplier) {
    int64_t first = 0;
    for (const Tensor& weight : weights) {
      const int64_t begin = std::max(first, task.column);
      const int64_t end = std::min(first + weight.size(0), task.column + task.columns);
      if (begin < end) {
        multiplier.Multiply(CpuWeights(weight, x.size(1), begin - first, end - begin),
                            to + task.row * columns + begin, columns);
      }
      first += weight.size(0);
    }
  };
  ForEachProductTask(x.to(at::kFloat).contiguous(), {}, {&rows, 1}, columns, products, multiply);
  return out.to(x.scalar_type());
}

// The projection to queries, keys and values.
Problem ProductProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Tensor x = inputs.Values({shape.tokens, shape.hidden});
  const auto weight = [&](int64_t heads) {
    return inputs.Weight(heads * shape.head_dim, shape.hidden);
  };
  const std::vector<Tensor> weights = LoadJoined(
      std::vector{weight(shape.heads), weight(shape.kv_heads), weight(shape.kv_heads)}, runtime);
  const int64_t numbers = Columns(weights) * shape.hidden;
  return {[=]() -> Problem::Results { return {JoinedLinear(x, weights, runtime)}; },
          2.0 * static_cast<double>(numbers * shape.tokens), inputs.WeightBytes(numbers)};
}

std::vector<KernelShape> ProductShapes(const Runtime& /*runtime*/) {
  std::vector<KernelShape> shapes = {{.tokens = 261}, {.tokens = 1, .hidden = 16}};
  for (const at::ScalarType stored : {at::kFloat, at::kBFloat16, at::kHalf}) {
    shapes.push_back({.tokens = 7, .hidden = 1'040, .head_dim = 5, .stored = stored});
    shapes.push_back({.tokens = 6, .hidden = 1'027, .head_dim = 5, .stored = stored});
  }
  return shapes;
}

// Each number of tokens that a tile can have, with weights in place and with padded ones.
std::vector<KernelShape> TileShapes(const Runtime& /*runtime*/) {
  return {{.tokens = 1, .hidden = 1'024, .head_dim = 16},
          {.tokens = 30, .hidden = 1'027, .head_dim = 5},
          {.tokens = 111, .hidden = 96, .head_dim = 32},
          {.tokens = 261}};
}

bool OnTiles(const Runtime& runtime) { return runtime.products == CpuProducts::kBfloat16Tiles; }

KernelCheck widening_product({"product", &Runtime::cpu_kernels, ProductProblem, ProductShapes});
KernelCheck tile_product({"tile-product", OnTiles, ProductProblem, TileShapes});

}  // namespace

at::ScalarType LoadedType(at::ScalarType stored, const Runtime& runtime) {
  const bool widens = runtime.arithmetic() == at::kFloat && widening_product.Allows(runtime);
  return widens ? stored : runtime.arithmetic();
}

CpuProducts CheckedProducts(const Runtime& runtime) {
  return OnTiles(runtime) && !tile_product.Allows(runtime) ? CpuProducts::kBfloat16Widened
                                                           : runtime.products;
}

Tensor LoadWeight(const Tensor& weight, const Runtime& runtime) {
  if (!runtime.cpu_kernels()) return LoadJoined({&weight, 1}, runtime)[0];
  return weight.to(LoadedType(weight.scalar_type(), runtime)).contiguous();
}

std::vector<Tensor> LoadJoined(std::span<const Tensor> weights, const Runtime& runtime) {
  std::vector<Tensor> loaded;
  if (runtime.cpu_kernels()) {
    for (const Tensor& weight : weights) loaded.push_back(LoadWeight(weight, runtime));
    return loaded;
  }
  const Tensor joined = at::empty({Columns(weights), weights[0].size(1)}, runtime.options());
  int64_t row = 0;
  for (const Tensor& weight : weights) {
    Upload(weight, joined.narrow(0, row, weight.size(0)));
    row += weight.size(0);
  }
  return {joined};
}

Tensor Linear(const Tensor& x, const Tensor& weight, const Runtime& runtime) {
  return JoinedLinear(x, {&weight, 1}, runtime);
}

Tensor JoinedLinear(const Tensor& x, std::span<const Tensor> weights, const Runtime& runtime) {
  if (Tracked(x) || std::ranges::any_of(weights, Tracked<Tensor>))
    return JoinedLinearPlain(x, weights);
  const CpuProducts products = CheckedProducts(runtime);
  const bool tuned = products == CpuProducts::kBfloat16Tiles || widening_product.Allows(runtime);
  return tuned ? JoinedLinearCpu(x, weights, products) : JoinedLinearPlain(x, weights);
}

}  // namespace winnow
