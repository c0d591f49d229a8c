// 4-bit floats (E2M1), two in a byte, with the first in the low half. MXFP4 and NVFP4 scale these.
#pragma once

#include "ops/tensor.h"

namespace winnow {

inline constexpr double kLargestFp4 = 6;

// Returns the values of `bytes`, uint8 [..., n], as bfloat16 [..., 2 n].
Tensor DecodeFp4(const Tensor& bytes);
// Returns the nearest codes to `values` [..., 2 n], as uint8 [..., n]. A tie goes to the even code.
Tensor EncodeFp4(const Tensor& values);

}  // namespace winnow
