// The layout of the cross-perplexity figure: panels of violins by ratio, each over a small table.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/figures/contender_marks.h"

namespace winnow {

// The values of one contender's violin, and its cells in the table below.
struct ViolinColumn {
  std::vector<double> sorted;      // positive and finite; there may be none
  std::vector<std::string> cells;  // one for each heading
  int empty = 0;                   // answers that are not among the values
};

// All that one cross-perplexity figure shows.
struct ViolinSheet {
  VariantList contenders;
  std::map<const VariantFigures*, ViolinColumn> columns;  // one of them at least has values
  std::vector<std::string> headings;                      // of the table's rows
  std::vector<std::string> notes;                         // at least one
};

// Draws the sheet. A degenerate contender's column is shaded and labelled.
Drawing DrawViolinSheet(const ViolinSheet& sheet, const Results& results);

}  // namespace winnow
