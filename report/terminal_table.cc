#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>

#include "report/escape.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/text_layout.h"

namespace winnow {
namespace {

constexpr int kTableWidth = 100;
constexpr int kGap = 2;

struct TableRow {
  std::string name;
  std::string figures;
};

// Adds `column` to the two rows of headings and the variants' rows, aligned on the right.
void AppendColumn(const SummaryColumn& column, const Results& results,
                  std::vector<TableRow>& rows) {
  std::vector<std::string> cells = {std::string(column.upper), std::string(column.lower)};
  for (const VariantResult& variant : results.variants) {
    cells.push_back(column.cell(SummarizeVariant(variant)).value_or("-"));
  }
  // A footnote's mark hangs to the right of the others' last character.
  const auto marked = [](const std::string& cell) { return cell.ends_with(kCompactMark); };
  const bool any_marked = std::any_of(cells.begin(), cells.end(), marked);
  size_t width = 0;
  for (std::string& cell : cells) {
    if (any_marked && !marked(cell)) cell += ' ';
    width = std::max(width, cell.size());
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].figures.append(kGap + width - cells[i].size(), ' ').append(cells[i]);
  }
}

}  // namespace

std::string SummaryTable(const Results& results) {
  std::vector<TableRow> rows = {{""}, {"Variant"}};
  for (const VariantResult& variant : results.variants) {
    rows.push_back({PrintableText(variant.name)});
  }
  for (const SummaryColumn& column : SummaryColumns(results)) AppendColumn(column, results, rows);

  const int room = kTableWidth - TerminalWidth(rows.front().figures);
  int name_width = 0;
  for (const TableRow& row : rows) {
    const int width = TerminalWidth(row.name);
    if (width <= room) name_width = std::max(name_width, width);
  }

  std::string table;
  for (const TableRow& row : rows) {
    const int padding = name_width - TerminalWidth(row.name);
    std::string line = row.name;
    if (padding < 0) line += '\n';
    line.append(padding < 0 ? name_width : padding, ' ').append(row.figures);
    absl::StripTrailingAsciiWhitespace(&line);
    if (!line.empty()) table.append(line).append("\n");
  }
  if (NeedsCompactFootnote(results)) table.append(kCompactFootnote).append("\n");
  return table;
}

}  // namespace winnow
