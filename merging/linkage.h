#pragma once

#include "merging/merge.h"

namespace winnow {

// Clusters `points` [count, dimensions] by Euclidean distance with average linkage (UPGMA), until
// `clusters` remain. Of equally near pairs, the one with the lowest indices joins first.
Groups AverageLinkage(const Tensor& points, int clusters);

}  // namespace winnow
