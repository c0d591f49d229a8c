// A whole decoder layer with random weights, as a kernel's problem.
#pragma once

#include "ops/kernel_problem.h"

namespace winnow {

// A pass over sequences of the shape's positions, which takes REAP's statistics.
Problem LayerProblem(ProblemInputs& inputs);
// The same with the statistics of all the merging methods too.
Problem MergingLayerProblem(ProblemInputs& inputs);
// A decoding step for as many rows as the shape has tokens, each at its last position. Where it can
// be, it is replayed as a Graph.
Problem LayerStepProblem(ProblemInputs& inputs);

}  // namespace winnow
