#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "io/concat.h"
#include "report/analysis/depth_analysis.h"
#include "report/analysis/rulings.h"
#include "report/plot/escape.h"
#include "report/plot/text_layout.h"
#include "report/report.h"

namespace winnow {
namespace {

constexpr int kWidth = 100;
constexpr int kGap = 2;
constexpr size_t kShortHeading = 6;
constexpr const char* kDegenerateMark = " (!)";

using Row = std::vector<std::string>;  // a name, and then the figures

// Breaks lines at spaces, and within a word only if it fills a line.
std::string Paragraph(const std::string& text) {
  const std::vector<std::string> words = absl::StrSplit(PrintableText(text), ' ');
  std::string lines;
  int column = 0;
  for (const std::string& word : words) {
    if (column > 0) {
      const bool fits = column + 1 + TerminalWidth(word) <= kWidth;
      lines += fits ? ' ' : '\n';
      column = fits ? column + 1 : 0;
    }
    for (const Character& character : SplitCharacters(word)) {
      if ((column += character.columns) > kWidth) {
        lines += '\n';
        column = character.columns;
      }
      lines += character.bytes;
    }
  }
  return lines + "\n";
}

// Two rows. A long heading is broken where that leaves it narrowest.
std::vector<Row> HeadingRows(const Row& headings) {
  std::vector<Row> rows = {Row(headings.size()), headings};
  for (size_t i = 1; i < headings.size(); ++i) {
    const std::string& text = headings[i];
    if (text.size() <= kShortHeading) continue;
    for (size_t at = text.find(' '); at != std::string::npos; at = text.find(' ', at + 1)) {
      if (std::max(at, text.size() - at - 1) >= std::max(rows[0][i].size(), rows[1][i].size())) {
        continue;
      }
      rows[0][i] = text.substr(0, at);
      rows[1][i] = text.substr(at + 1);
    }
  }
  return rows;
}

// Each row's figures, aligned on the right. A footnote's mark hangs beyond the others' end.
std::vector<std::string> AlignFigures(std::vector<Row> rows) {
  std::vector<std::string> lines(rows.size());
  for (size_t column = 1; column < rows.front().size(); ++column) {
    const auto marked = [column](const Row& row) { return row[column].ends_with(kCompactMark); };
    const bool any_marked = std::any_of(rows.begin(), rows.end(), marked);
    int width = 0;
    for (Row& row : rows) {
      if (any_marked && !marked(row)) row[column] += ' ';
      width = std::max(width, TerminalWidth(row[column]));
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      lines[i].append(kGap + width - TerminalWidth(rows[i][column]), ' ').append(rows[i][column]);
    }
  }
  return lines;
}

// A name too long for its column has a line to itself.
std::string Table(const Row& headings, const std::vector<Row>& body) {
  std::vector<Row> rows = HeadingRows(headings);
  rows.insert(rows.end(), body.begin(), body.end());
  const std::vector<std::string> figures = AlignFigures(rows);
  const int room = kWidth - TerminalWidth(figures.front());
  int name_width = 0;
  for (Row& row : rows) {
    row[0] = PrintableText(row[0]);
    // Without a left-to-right mark, a terminal may draw the figures after such a name in reverse.
    if (HasRightToLeft(row[0])) row[0] += "\u200E";
    const int width = TerminalWidth(row[0]);
    if (width <= room) name_width = std::max(name_width, width);
  }
  std::string table;
  for (size_t i = 0; i < rows.size(); ++i) {
    const int padding = name_width - TerminalWidth(rows[i][0]);
    std::string line = padding < 0 ? Paragraph(rows[i][0]) : rows[i][0];
    line.append(padding < 0 ? name_width : padding, ' ').append(figures[i]);
    absl::StripTrailingAsciiWhitespace(&line);
    if (!line.empty()) table.append(line).append("\n");
  }
  return table;
}

struct Column {
  Metric metric;
  bool interval = false;  // it shows the metric's interval, and not its value
};

std::vector<Column> Columns(const SourceResult& source, const Results& results) {
  if (source.kind == SourceKind::kText)
    return {{Metric::kPerplexity},
            {Metric::kKl},
            {Metric::kKl, true},
            {Metric::kKlP99},
            {Metric::kTop1}};
  if (source.kind == SourceKind::kTasks) {
    std::vector<Column> columns;
    for (const Metric& metric : MetricsOf(source, results)) columns.push_back({metric});
    columns.insert(columns.begin() + 1, {RankingMetric(source), true});
    return columns;
  }
  if (source.kind == SourceKind::kChoices) {
    if (RankingMetric(source) == Metric::kAccuracy)
      return {{Metric::kAccuracy}, {Metric::kAccuracy, true}};
    return {
        {Metric::kAccuracy}, {Metric::kAccuracyNormalized}, {Metric::kAccuracyNormalized, true}};
  }
  std::vector<Column> columns = {{Metric::kCrossPerplexity},
                                 {Metric::kCrossPerplexityNoPrompt},
                                 {Metric::kLength},
                                 {Metric::kStopRate},
                                 {Metric::kEmptyRate}};
  for (const RegisteredMetric& metric : results.answer_metrics)
    columns.push_back({Metric::Of(metric)});
  return columns;
}

std::string Cell(const VariantFigures& measured, const Column& column, const std::string& source) {
  const std::optional<Estimate> estimate = measured.Get(column.metric, source);
  const auto format = std::bind_front(&Metric::Format, column.metric);
  if (!estimate || (column.interval && !estimate->interval)) return "-";
  if (!column.interval) return format(estimate->value);
  return absl::StrCat(format(estimate->interval->low), " to ", format(estimate->interval->high));
}

// Without a source, it has the sizes alone.
std::string ContenderTable(const Analysis& analysis, const SourceResult* source) {
  const std::vector<Column> columns =
      source ? Columns(*source, analysis.results) : std::vector<Column>();
  Row headings = {"Variant", "Size"};
  // Beside the many columns for prompts there is no room.
  const bool with_active = HasActiveParameters(analysis.results) &&
                           (source == nullptr || source->kind != SourceKind::kPrompts);
  if (with_active) headings.emplace_back("Active");
  for (const Column& column : columns) {
    headings.emplace_back(column.interval ? "95% interval" : column.metric.heading);
  }
  std::vector<Row> rows;
  for (const VariantFigures* contender : ContendersByRatio(analysis)) {
    if (source && !contender->MeasuredOn(*source)) continue;
    const std::string size = SizeText(contender->first());
    Row& row = rows.emplace_back();
    const std::string& defaults = contender->first().defaults;
    row = {contender->name + (defaults.empty() ? "" : " " + defaults) +
               (contender->degenerate() ? kDegenerateMark : ""),
           size.empty() ? "-" : size};
    const std::string active = ActiveText(contender->first());
    if (with_active) row.push_back(active.empty() ? "-" : active);
    for (const Column& column : columns) row.push_back(Cell(*contender, column, source->name));
  }
  return Table(headings, rows);
}

std::string Footnotes(const Analysis& analysis) {
  std::string faults;
  bool compact = false;
  for (const VariantFigures* contender : ContendersByRatio(analysis)) {
    compact |= IsCompact(contender->first());
    if (contender->degenerate()) faults += Paragraph("(!) " + FaultSentence(*contender));
  }
  const bool seeds = HasSeveralSeeds(ContendersByRatio(analysis));
  return absl::StrCat(seeds ? "With several seeds, a median is over all their answers, and any "
                              "other figure is their mean.\n"
                            : "",
                      compact ? Concat(kCompactFootnote, "\n") : "", faults);
}

}  // namespace

std::string SummaryTable(const Analysis& analysis) {
  const Results& results = analysis.results;
  std::vector<std::string> blocks;
  for (const SourceResult& source : results.sources) {
    blocks.push_back(Paragraph(absl::StrCat(SourceTitle(source), " (", source.description, ")")) +
                     ContenderTable(analysis, &source));
  }
  if (blocks.empty()) blocks.push_back(ContenderTable(analysis, nullptr));
  blocks.push_back(Footnotes(analysis));
  for (const DepthTable& table : DepthTables(results)) {
    blocks.push_back(Paragraph(table.title) + Table(table.headings, table.rows));
  }
  for (const Ruling& ruling : Rulings(analysis)) {
    blocks.push_back(Paragraph(absl::StrCat(ruling.headline, " ", ruling.reasons)));
  }
  std::erase(blocks, "");
  return absl::StrJoin(blocks, "\n");
}

}  // namespace winnow
