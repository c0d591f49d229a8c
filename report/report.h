// What a run writes and prints. The Analysis is slow to make, so the caller makes it once for all.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "io/files.h"
#include "report/analysis/analysis.h"

namespace winnow {

// Called before a file is written, with its new contents, and before it is removed, with none.
using BeforeChange = std::function<void(const Path& file, std::string_view contents)>;

// Returns the results, and for scripts also the figures of each variant and contender, and the
// verdict. A value that is undefined or not finite is null once it is written.
Json ResultsJson(const Analysis& analysis);
// Writes ResultsJson() to RUN_DIR/results.json.
void WriteResults(const Analysis& analysis, const Path& run_folder,
                  const BeforeChange& before = {});

// Whether a report has its figures as PDF too, which takes seconds.
enum class Pdf { kWithout, kWith };

// Writes the CSV tables, figures/NAME.{svg,csv,pdf}, tables/NAME.{tex,md} and report.html into
// `run_folder`, each atomically, and removes those of an earlier report that this one lacks. Equal
// results give equal bytes.
void WriteReport(const Analysis& analysis, const Path& run_folder, const BeforeChange& before = {},
                 Pdf pdf = Pdf::kWithout);

// Removes the files that WriteResults() and WriteReport() write.
void RemoveResults(const Path& run_folder, const BeforeChange& before = {});

// Returns the summary for a terminal, within 100 columns and with a final newline: a table for each
// source, which variants are degenerate, the depth study's table and the verdict.
std::string SummaryTable(const Analysis& analysis);

}  // namespace winnow
