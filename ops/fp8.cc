#include "ops/fp8.h"

#include <ATen/ops/constant_pad_nd.h>

namespace winnow {
namespace {

// A float32 copy of the matrix, on whose parts `apply` has been called with their scales. No tensor
// holds a scale for every element.
template <typename Apply>
Tensor WithScales(const Tensor& matrix, const Tensor& scales, Fp8Block block, Apply apply) {
  Tensor out = at::empty(matrix.sizes(), matrix.options().dtype(at::kFloat)).copy_(matrix);
  const Tensor blocks =
      at::arange(out.size(0), out.options().dtype(at::kLong)).floor_divide(block.rows);
  const Tensor by_row = scales.to(at::kFloat)
                            .reshape(block.GridOver(out.size(0), out.size(1)))
                            .index_select(0, blocks);
  const int64_t whole = out.size(1) / block.columns;
  apply(out.slice(1, 0, whole * block.columns).unflatten(1, {whole, block.columns}),
        by_row.slice(1, 0, whole).unsqueeze(2));
  apply(out.slice(1, whole * block.columns), by_row.slice(1, -1));
  return out;
}

}  // namespace

Tensor DecodeFp8(const Tensor& codes, const Tensor& scales, Fp8Block block) {
  return WithScales(codes, scales, block,
                    [](const Tensor& part, const Tensor& by) { part.mul_(by); });
}

Tensor EncodeFp8(const Tensor& weight, const Tensor& scales, Fp8Block block) {
  return WithScales(weight, scales, block,
                    [](const Tensor& part, const Tensor& by) { part.div_(by); })
      .clamp_(-kLargestFp8, kLargestFp8)
      .to(at::kFloat8_e4m3fn);
}

Tensor Fp8Scales(const Tensor& weight, Fp8Block block, bool power_of_two) {
  block = {std::min(block.rows, weight.size(0)), std::min(block.columns, weight.size(1))};
  const auto [down, across] = block.GridOver(weight.size(0), weight.size(1));
  const Tensor largest = at::constant_pad_nd(weight, {0, across * block.columns - weight.size(1), 0,
                                                      down * block.rows - weight.size(0)})
                             .abs_()
                             .reshape({down, block.rows, across, block.columns})
                             .amax({1, 3})
                             .to(at::kFloat);
  const Tensor scales = (largest / kLargestFp8).masked_fill_(largest == 0, 1);
  return power_of_two ? scales.to(at::kDouble).log2_().ceil_().exp2_().to(at::kFloat) : scales;
}

}  // namespace winnow
