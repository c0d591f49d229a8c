// The problems on which ScoreTokens() and CompareTokens() are checked and benchmarked.
#pragma once

#include "ops/kernel_problem.h"

namespace winnow {

// Returns a problem that calls ScoreTokens().
Problem ScoringProblem(ProblemInputs& inputs);
// Returns a problem that calls ScoreTokensTiled().
Problem TiledScoringProblem(ProblemInputs& inputs);
// Returns a problem that calls CompareTokens().
Problem ComparingProblem(ProblemInputs& inputs);
// Returns a problem that calls CompareTokensTiled().
Problem TiledComparingProblem(ProblemInputs& inputs);

// Returns two shapes that check the tiled forms. One has more rows than the runtime's tile and the
// other more columns, each by an odd amount. The fused kernel takes neither's hidden size.
std::vector<KernelShape> TiledShapes(const Runtime& runtime);
// Returns TiledShapes(), and two such shapes for the fused kernel if the runtime has it.
std::vector<KernelShape> ScoringShapes(const Runtime& runtime);
// Returns the same for a comparison, whose fused form has other sizes.
std::vector<KernelShape> ComparingShapes(const Runtime& runtime);

}  // namespace winnow
