#include <algorithm>

#include "ops/cpu/kernels.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/scan_logits.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// This one must follow highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace winnow::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

SoftmaxState ScanOnTarget(const float* logits, int64_t count, int64_t first_column, float scale) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t whole = count / lanes * lanes;

  auto highest = hn::Set(d, logits[0]);
  for (int64_t i = 0; i < whole; i += lanes) highest = hn::Max(highest, hn::LoadU(d, logits + i));
  float top = hn::GetLane(hn::MaxOfLanes(d, highest));
  for (int64_t i = whole; i < count; ++i) top = std::max(top, logits[i]);
  int64_t at = 0;
  while (at < whole && hn::AllFalse(d, hn::Eq(hn::LoadU(d, logits + at), hn::Set(d, top)))) {
    at += lanes;
  }
  while (at + 1 < count && logits[at] != top) ++at;

  auto sum = hn::Zero(d);
  auto first = hn::Zero(d);
  auto second = hn::Zero(d);
  for (int64_t i = 0; i < whole; i += lanes) {
    const auto shifted =
        hn::Mul(hn::Sub(hn::LoadU(d, logits + i), hn::Set(d, top)), hn::Set(d, scale));
    const auto weight = hn::Exp(d, shifted);
    const auto weighted = hn::Mul(weight, shifted);
    sum = hn::Add(sum, weight);
    first = hn::Add(first, weighted);
    second = hn::MulAdd(weighted, shifted, second);
  }
  SoftmaxState state = {
      top * scale, hn::GetLane(hn::SumOfLanes(d, sum)), hn::GetLane(hn::SumOfLanes(d, first)),
      hn::GetLane(hn::SumOfLanes(d, second)), static_cast<int32_t>(first_column + at)};
  for (int64_t i = whole; i < count; ++i) {
    const float shifted = (logits[i] - top) * scale;
    const float weight = expf(shifted);
    state.sum += weight;
    state.first += weight * shifted;
    state.second += weight * shifted * shifted;
  }
  // Highway's Exp turns a NaN into 0, which would pass for an empty state.
  if (std::isnan(state.first)) state.sum = state.first;
  return state;
}

}  // namespace winnow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winnow::cpu {

HWY_EXPORT(ScanOnTarget);

SoftmaxState ScanLogits(const float* logits, int64_t count, int64_t first_column, float scale) {
  return HWY_DYNAMIC_DISPATCH(ScanOnTarget)(logits, count, first_column, scale);
}

}  // namespace winnow::cpu
#endif
