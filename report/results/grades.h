// Scores that a grader outside winnow gave the variants' answers, one for each sample.
#pragma once

#include "io/data_spec.h"
#include "report/results/results.h"

namespace winnow {

struct GradedSource {
  SourceResult source;
  std::map<std::string, std::vector<TaskResult>> by_variant;  // in the order of source.ids
};

// Maps the name of each variant of a run to the name of its contender.
using Contenders = std::map<std::string, std::string>;

// The scores of one task, by variant and then by id.
using TaskScores = std::map<std::string, std::map<std::string, double>>;

// Reads rows of `variant`, `id` and `score`, which is a number or a truth value. Higher is better.
// They make a source called `name` or, if their field `task` has several values, a source NAME/TASK
// for each. Throws an InputError unless every variant that a source scores has one score for each
// of its ids, and so has every other seed of that variant, or if a name is among the `taken`.
// `spec` may also be a folder of lm-evaluation-harness's logs; see harness_logs.h.
std::vector<GradedSource> ReadGrades(const DataSpec& spec, const std::string& name,
                                     const Contenders& variants,
                                     const std::vector<SourceResult>& taken);

// Adds the source and its scores to results that have the variants for which it was read.
void AddGrades(const GradedSource& graded, Results& results);

}  // namespace winnow
