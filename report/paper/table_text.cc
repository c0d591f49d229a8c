#include "report/paper/table_text.h"

#include <absl/strings/str_join.h>

#include "io/concat.h"
#include "report/plot/escape.h"

namespace winnow {
namespace {

// A number such as 1.2e8, -3 or 45.0%, in text mode.
std::string LatexNumber(const std::string& number) {
  if (number.starts_with('-')) return "$-$" + LatexNumber(number.substr(1));
  const size_t e = number.find('e');
  if (e == number.npos) return EscapeLatex(number);
  return Concat(number.substr(0, e), "$\\times$10\\textsuperscript{",
                LatexNumber(number.substr(e + 1)), "}");
}

std::string LatexCell(const MethodCell& cell) {
  if (cell.contender == nullptr) return "--";
  const std::string value = LatexNumber(cell.value);
  return Concat(
      cell.best ? "\\textbf{" + value + "}" : value,
      cell.deviation.empty() ? "" : "{\\scriptsize\\,$\\pm$" + LatexNumber(cell.deviation) + "}",
      cell.contender->degenerate() ? "\\rlap{$^\\dagger$}" : "");
}

std::string MarkdownCell(const MethodCell& cell) {
  if (cell.contender == nullptr) return "–";
  return Concat(cell.best ? "**" + cell.value + "**" : cell.value,
                cell.deviation.empty() ? "" : " ± " + cell.deviation,
                cell.contender->degenerate() ? kDagger : "");
}

}  // namespace

std::string LatexTable(const MethodTable& table) {
  std::string text = Concat(
      "% ", PrintableText(table.Title()), ". Needs \\usepackage{booktabs}.\n% ", table.Key(),
      "\n\\begin{tabular}{l", std::string(table.columns.size(), 'r'), "}\n\\toprule\nMethod");
  for (const std::string& column : table.columns) text += " & " + EscapeLatex(column);
  text += " \\\\\n\\midrule\n";
  for (const MethodRow& row : table.rows) {
    text += EscapeLatex(row.label);
    for (const MethodCell& cell : row.cells) text += " & " + LatexCell(cell);
    text += " \\\\\n";
  }
  return text + "\\bottomrule\n\\end{tabular}\n";
}

std::string MarkdownOf(const MethodTable& table) {
  std::vector<std::vector<std::string>> rows = {table.columns};
  rows[0].insert(rows[0].begin(), "Method");
  for (const MethodRow& row : table.rows) {
    rows.push_back({EscapeMarkdown(row.label)});
    for (const MethodCell& cell : row.cells) rows.back().push_back(MarkdownCell(cell));
  }
  return Concat("### ", EscapeMarkdown(table.Title()), "\n\n", MarkdownTable(rows), "\n",
                table.Key(), "\n");
}

std::string MarkdownTable(const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    const bool is_head = text.empty();
    text += Concat("| ", absl::StrJoin(row, " | "), " |\n");
    if (!is_head) continue;
    text += "|---|";
    for (size_t column = 1; column < row.size(); ++column) text += "--:|";
    text += "\n";
  }
  return text;
}

}  // namespace winnow
