// The run's tables for scripts and spreadsheets. Each is a whole file, with its header.
#pragma once

#include <string>

#include "report/analysis/analysis.h"

namespace winnow {

// Returns results.csv: a row for each variant, source and metric, and likewise for each contender
// with several seeds. A variant that has no metric still gets one row.
std::string ResultsCsv(const Analysis& analysis);

// Returns differences.csv: a row for each pair of contenders, source and metric. A difference is
// the later contender in the run minus the earlier.
std::string DifferencesCsv(const Analysis& analysis);

// Returns completions.csv: a row for each variant, source and prompt. It is empty without prompts.
std::string CompletionsCsv(const Results& results);
// Returns a row for each variant's answer to each task, or nothing if the run has no tasks.
std::string MarksCsv(const Results& results);

}  // namespace winnow
