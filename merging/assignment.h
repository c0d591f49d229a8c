#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace winnow {

// The column for each row that maximises the sum of `gains`, a finite, row-major [size, size]
// matrix. Exact, in O(size^3) at worst.
std::vector<int64_t> BestAssignment(std::span<const double> gains, int64_t size);

}  // namespace winnow
