#include "report/results/csv.h"

#include "io/concat.h"
#include "report/plot/escape.h"

namespace winnow {
namespace {

std::string CsvCell(const Json& cell) {
  if (cell.is_string()) return EscapeCsv(cell.get<std::string>());
  const std::string text = DumpLine(cell);
  return text == "null" ? "" : text;
}

}  // namespace

std::string CsvRow(const std::vector<Json>& cells) {
  std::string row;
  for (const Json& cell : cells) row.append(&cell == cells.data() ? "" : ",").append(CsvCell(cell));
  return row + "\n";
}

std::string CsvOf(const DataTable& table) {
  std::string csv = Join(table.columns, ",") + "\n";
  for (const std::vector<Json>& row : table.rows) csv += CsvRow(row);
  return csv;
}

std::vector<Json> WithEstimate(std::vector<Json> cells, const std::optional<Estimate>& estimate) {
  const bool bounded = estimate && estimate->interval;
  cells.push_back(estimate ? Json(estimate->value) : Json());
  cells.push_back(bounded ? Json(estimate->interval->low) : Json());
  cells.push_back(bounded ? Json(estimate->interval->high) : Json());
  return cells;
}

}  // namespace winnow
