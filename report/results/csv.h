#pragma once

#include <string>
#include <vector>

#include "io/json.h"
#include "report/results/estimate.h"

namespace winnow {

// Returns one line of CSV. A string is quoted and stays text in a spreadsheet, and a number is
// exact. A null, or a number that is not finite, is an empty cell.
std::string CsvRow(const std::vector<Json>& cells);
// Rows of values under named columns.
struct DataTable {
  std::vector<std::string> columns;  // letters, digits, '-' and '_'
  std::vector<std::vector<Json>> rows;
};
// Returns the table as a CSV file, with a header.
std::string CsvOf(const DataTable& table);

// Returns `cells` followed by the estimate's value and the two ends of its interval.
std::vector<Json> WithEstimate(std::vector<Json> cells, const std::optional<Estimate>& estimate);

}  // namespace winnow
