#pragma once

#include <string>

#include "io/files.h"
#include "report/results.h"

namespace winnow {

// Writes results.csv, figures/*.svg and report.html into `run_folder`, each atomically, and removes
// any figure of its own that these results do not have. Equal results give equal bytes.
void WriteReport(const Results& results, const Path& run_folder);

// Removes those files, and results.json.
void RemoveResults(const Path& run_folder);

// The summary for a terminal: a row per variant, within 100 columns, and a final newline. A column
// with no value is left out, and a name too long for its column has a line to itself.
std::string SummaryTable(const Results& results);

}  // namespace winnow
