// Products of activations with weights.
#pragma once

#include <span>

#include "ops/cpu/kernels.h"
#include "ops/runtime.h"

namespace winnow {

// The type in which this runtime's products take a weight that is stored as `stored`. The tuned CPU
// product widens weights itself, so under it they stay mapped and are never copied.
at::ScalarType PlacedType(at::ScalarType stored, const Runtime& runtime);
// The weight on the runtime's device, in PlacedType().
Tensor Place(const Tensor& weight, const Runtime& runtime);

// x [tokens, in] times a placed weight [out, in]', giving [tokens, out].
Tensor Linear(const Tensor& x, const Tensor& weight, const Runtime& runtime);

// The same with a weight per group of consecutive rows; `counts` sums to the rows of x, and may
// hold zeros.
Tensor GroupedLinear(const Tensor& x, std::span<const Tensor> weights,
                     std::span<const int64_t> counts, const Runtime& runtime);

// The two forms that GroupedLinear chooses between.
Tensor GroupedLinearPlain(const Tensor& x, std::span<const Tensor> weights,
                          std::span<const int64_t> counts);
Tensor GroupedLinearCpu(const Tensor& x, std::span<const Tensor> weights,
                        std::span<const int64_t> counts);

// The product of `rows` rows from `x` with `columns` rows of a contiguous weight, from `column` on.
cpu::Product CpuProduct(const float* x, int64_t rows, const Tensor& weight, int64_t column,
                        int64_t columns, float* out, int64_t out_stride);

}  // namespace winnow
