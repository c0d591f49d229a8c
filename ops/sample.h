#pragma once

#include <span>

#include "ops/sampling.h"
#include "ops/tensor.h"

namespace winnow {

// One token for each row of float32 `logits` [rows, vocabulary]. Temperature, top-k and top-p apply
// in that order, as in transformers; the token is where the cumulative distribution passes the
// row's `draws`, which lies in [0, 1).
std::vector<int64_t> SampleTokens(const Tensor& logits, const Sampling& sampling,
                                  std::span<const double> draws);

}  // namespace winnow
