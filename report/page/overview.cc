#include "io/concat.h"
#include "report/page/html.h"
#include "report/page/page.h"
#include "report/paper/method_table.h"
#include "report/plot/escape.h"

namespace winnow {
namespace {

std::string CellHtml(const MethodCell& cell) {
  if (cell.contender == nullptr) return "<td>–</td>";
  return Element(
      "td", "",
      Concat(TextElement(cell.best ? "b" : "span", "", cell.value),
             cell.contender->degenerate() ? kDagger : "",
             cell.deviation.empty() ? "" : TextElement("small", "", "± " + cell.deviation)));
}

std::string TableHtml(const MethodTable& table, const Results& results) {
  std::string head = "<th>Method</th>";
  for (const std::string& column : table.columns) head += TextElement("th", "", column);
  std::string body;
  for (const MethodRow& row : table.rows) {
    std::string cells = Element("th", "", NameWithSwatch(row.label, *row.variant, results));
    for (const MethodCell& cell : row.cells) cells += CellHtml(cell);
    body += Element("tr", "", cells) + "\n";
  }
  return Element("div", "",
                 TextElement("h3", "", table.Title()) + HtmlTable(Element("tr", "", head), body) +
                     TextElement("p", "note", table.Key()));
}

}  // namespace

std::string OverviewTables(const Analysis& analysis) {
  std::string html;
  for (const MethodTable& table : MethodTables(analysis)) {
    if (table.metric == RankingMetric(*table.source) && !table.source->is_second_mark)
      html += TableHtml(table, analysis.results);
  }
  return html.empty() ? "" : Element("div", "tables", html) + "\n";
}

}  // namespace winnow
