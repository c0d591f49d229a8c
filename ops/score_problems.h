// The problems on which ScoreTokens() and CompareTokens() are checked and benchmarked.
#pragma once

#include "ops/kernel_problem.h"

namespace winnow {

Problem ScoringProblem(ProblemInputs& inputs);
Problem ComparingProblem(ProblemInputs& inputs);

// One has more rows than the runtime's tiles, and the other more columns, each by an odd amount.
std::vector<KernelShape> ScoringShapes(const Runtime& runtime);

}  // namespace winnow
