#include <algorithm>
#include <cstring>

#include "ops/cpu/kernels.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace winnow::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());

// 4 x 3 sums, three weights and one input fill AVX2's sixteen registers.
constexpr int kRows = 4;
constexpr int kColumns = 3;
// The weights that one sweep over the rows reuses; they stay in L2.
constexpr int64_t kPanelBytes = 96 << 10;

template <typename Weight>
HWY_INLINE Vector LoadWidened(const Weight* weights) {
  if constexpr (std::is_same_v<Weight, float>) {
    return hn::LoadU(Floats(), weights);
  } else {
    return hn::PromoteTo(Floats(), hn::LoadU(hn::Rebind<Weight, Floats>(), weights));
  }
}

// The last `count` values of a row, then zeros.
template <typename Weight>
HWY_NOINLINE Vector LoadTail(const Weight* weights, int64_t count) {
  Weight padded[kLanes] = {};
  std::memcpy(padded, weights, count * sizeof(Weight));
  return LoadWidened(padded);
}

// R x C dot products, each summed lane by lane along the width and then across the lanes.
template <int R, int C, typename Weight>
HWY_INLINE void MultiplyBlock(const float* x, const Weight* weights, int64_t width, float* out,
                              int64_t out_stride) {
  const int64_t whole = width / kLanes * kLanes;
  Vector sums[R][C];
  for (int r = 0; r < R; ++r) {
    for (int c = 0; c < C; ++c) {
      sums[r][c] = whole == width ? hn::Zero(Floats())
                                  : hn::Mul(LoadTail(x + r * width + whole, width - whole),
                                            LoadTail(weights + c * width + whole, width - whole));
    }
  }
  for (int64_t k = 0; k < whole; k += kLanes) {
    Vector widened[C];
    for (int c = 0; c < C; ++c) widened[c] = LoadWidened(weights + c * width + k);
    for (int r = 0; r < R; ++r) {
      const Vector input = hn::LoadU(Floats(), x + r * width + k);
      for (int c = 0; c < C; ++c) sums[r][c] = hn::MulAdd(input, widened[c], sums[r][c]);
    }
  }
  for (int r = 0; r < R; ++r) {
    for (int c = 0; c < C; ++c) {
      out[r * out_stride + c] = hn::GetLane(hn::SumOfLanes(Floats(), sums[r][c]));
    }
  }
}

// R rows from `row` on, against the columns [begin, end).
template <int R, typename Weight>
HWY_NOINLINE void MultiplyRows(const Product& p, int64_t row, int64_t begin, int64_t end) {
  const float* x = p.x + row * p.width;
  const auto* weights = static_cast<const Weight*>(p.weights);
  float* out = p.out + row * p.out_stride;
  int64_t column = begin;
  for (; column + kColumns <= end; column += kColumns) {
    MultiplyBlock<R, kColumns>(x, weights + column * p.width, p.width, out + column, p.out_stride);
  }
  for (; column < end; ++column) {
    MultiplyBlock<R, 1>(x, weights + column * p.width, p.width, out + column, p.out_stride);
  }
}

template <typename Weight>
void MultiplyPanels(const Product& p) {
  const int64_t block_bytes = kColumns * p.width * int64_t{sizeof(Weight)};
  const int64_t panel = kColumns * std::max<int64_t>(1, kPanelBytes / block_bytes);
  for (int64_t begin = 0; begin < p.columns; begin += panel) {
    const int64_t end = std::min(begin + panel, p.columns);
    int64_t row = 0;
    for (; row + kRows <= p.rows; row += kRows) MultiplyRows<kRows, Weight>(p, row, begin, end);
    if (p.rows - row == 3) MultiplyRows<3, Weight>(p, row, begin, end);
    if (p.rows - row == 2) MultiplyRows<2, Weight>(p, row, begin, end);
    if (p.rows - row == 1) MultiplyRows<1, Weight>(p, row, begin, end);
  }
}

}  // namespace

void MultiplyOnTarget(const Product& product) {
  switch (product.type) {
    case WeightType::kFloat32:
      return MultiplyPanels<float>(product);
    case WeightType::kBfloat16:
      return MultiplyPanels<hwy::bfloat16_t>(product);
    case WeightType::kFloat16:
      return MultiplyPanels<hwy::float16_t>(product);
  }
}

}  // namespace winnow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winnow::cpu {

HWY_EXPORT(MultiplyOnTarget);

void Multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(MultiplyOnTarget)(product); }

}  // namespace winnow::cpu
#endif
