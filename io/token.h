#pragma once

#include <cstdint>
#include <vector>

namespace winnow {

using Token = int32_t;
using Tokens = std::vector<Token>;

}  // namespace winnow
