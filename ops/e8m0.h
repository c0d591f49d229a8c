// E8M0, also called ue8m0: a power of two in one byte, which holds its exponent plus 127.
#pragma once

#include "ops/tensor.h"

namespace winnow {

// Returns whether scales of this type are E8M0. Checkpoints give them either type.
inline bool IsE8m0(at::ScalarType type) { return type == at::kByte || type == at::kFloat8_e8m0fnu; }

// Returns the values of uint8 `bytes` as float32. A byte is the exponent field of that number, but
// for 0, which stands for a subnormal one. On a GPU, exp2() would be compiled at its first use.
inline Tensor DecodeE8m0(const Tensor& bytes) {
  return bytes.to(at::kInt).mul_(1 << 23).clamp_min_(1 << 22).view(at::kFloat);
}

// Returns as uint8 the least normal power of two that is no less than each of `values`.
inline Tensor E8m0Above(const Tensor& values) {
  return values.to(at::kDouble).log2().ceil_().add_(127).clamp_(1, 254).to(at::kByte);
}

}  // namespace winnow
