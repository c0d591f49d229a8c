#pragma once

#include "checkpoint/plan/variant.h"

namespace winnow {

// Estimates the size of a model's weights without them. Each matrix counts in the format that the
// config's lists of modules give it. The embedding and the routers count as unquantised, and any
// vision tower and multi-token prediction are left out. Throws an InputError if one of those lists
// has a malformed regular expression.
WeightSize SizeByConfig(const ModelConfig& config);

}  // namespace winnow
