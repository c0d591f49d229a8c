// The run's tables for scripts and spreadsheets, which a report writes as CSV files.
#pragma once

#include "report/analysis/analysis.h"
#include "report/results/csv.h"

namespace winnow {

// Returns the table of results.csv: a row for each variant, source and metric, and likewise for
// each contender with several seeds. A variant that has no metric still gets one row.
DataTable ResultsTable(const Analysis& analysis);
// Returns the table of differences.csv: a row for each pair of contenders, source and metric. A
// difference is the later contender in the run minus the earlier.
DataTable DifferencesTable(const Analysis& analysis);
// Returns the table of completions.csv: a row for each variant, source and prompt.
DataTable CompletionsTable(const Results& results);
// Returns the table of marks.csv: a row for each variant's answer to each task.
DataTable MarksTable(const Results& results);

}  // namespace winnow
