// The table that papers print: a row for each method, and a column for each size.
#pragma once

#include "report/analysis/analysis.h"

namespace winnow {

struct MethodCell {
  const VariantFigures* contender = nullptr;  // null for an empty cell
  std::string value;
  std::string deviation;  // the standard deviation over the seeds, if there are several
  bool best = false;      // it clearly won its contest
};

struct MethodRow {
  const VariantResult* variant;  // any of the method's
  std::string label;
  std::vector<MethodCell> cells;  // one for each column
};

struct MethodTable {
  const SourceResult* source;
  Metric metric;
  std::vector<std::string> columns;  // "0%", "25%", and "Other" for models without a ratio
  std::vector<MethodRow> rows;       // in the order of the run, the original first

  // Returns "KL on wiki".
  std::string Title() const;
  // Returns the sentences that explain the table's columns and marks.
  std::string Key() const;
};

// What follows the value of a degenerate contender.
inline constexpr std::string_view kDagger = "†";

// Returns a table for each source's ranking metric, and for perplexity and cross perplexity. A run
// with only the original has none.
std::vector<MethodTable> MethodTables(const Analysis& analysis);

}  // namespace winnow
