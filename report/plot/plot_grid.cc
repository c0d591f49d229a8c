#include "report/plot/plot_grid.h"

#include <algorithm>
#include <cmath>

#include "report/plot/escape.h"
#include "report/plot/palette.h"
#include "report/plot/text_layout.h"

namespace winnow {
namespace {

// Lengths are in pixels.
constexpr double kMargin = 12;
constexpr double kPanelGap = 20;  // on the right of each, where its last label may reach
constexpr double kRowGap = 10;
constexpr double kTickLabelHeight = 22;
constexpr double kLineHeight = 16;
constexpr double kNarrowestText = 440;  // of the legend and the notes
constexpr SvgPoint kPaperPanel{290,
                               190};  // with its labels, it prints at about 8 points in a column
constexpr double kBoldWidening = 1.1;

constexpr TextStyle kTitle{.size = 13, .bold = true};
constexpr TextStyle kXTitle{.size = 13};
constexpr TextStyle kYTitle{.size = 13, .vertical = true};
constexpr TextStyle kNote{.size = 10.5, .anchor = TextAnchor::kStart, .colour = kMutedColour};

using Lines = std::vector<std::string>;

double HeightOf(const Lines& lines) { return kLineHeight * static_cast<double>(lines.size()); }

// "a" to "z", then "aa" and so on.
std::string Letters(size_t index) {
  const auto last = static_cast<char>('a' + index % 26);
  return index < 26 ? std::string(1, last) : Letters(index / 26 - 1) + last;
}

// A panel with its texts broken into lines.
struct Cell {
  const PlotPanel* panel = nullptr;
  double height = 0;
  bool y_labelled = true;
  Lines title;
  Lines x_title;
  Lines y_title;

  double LeftRoom() const {
    return y_labelled ? VerticalAxisWidth(panel->y) + 6 + HeightOf(y_title) : 0;
  }
};

using Row = std::vector<Cell>;

Cell MakeCell(const PlotGrid& grid, size_t index, bool leftmost) {
  const PlotPanel& panel = grid.panels[index];
  Cell cell{.panel = &panel, .height = grid.panel_height * panel.height_share};
  cell.y_labelled = leftmost || grid.panels[index - 1].y != panel.y ||
                    grid.panels[index - 1].y_title != panel.y_title;
  const std::string letter = grid.lettered ? "(" + Letters(index) + ") " : "";
  cell.title = WrapLabel(PrintableText(letter + panel.title), kBoldWidening * kTitle.size,
                         grid.panel_width, 4);
  cell.x_title = WrapLabel(PrintableText(panel.x_title), kXTitle.size, grid.panel_width, 2);
  if (cell.y_labelled) {
    cell.y_title = WrapLabel(PrintableText(panel.y_title), kYTitle.size, cell.height + 16, 2);
  }
  return cell;
}

std::vector<Row> MakeRows(const PlotGrid& grid) {
  std::vector<Row> rows;
  for (size_t begin = 0, end = 0; begin < grid.panels.size(); begin = end) {
    ++end;
    while (end < grid.panels.size() && !grid.panels[end].starts_row) ++end;
    const size_t columns = PanelsPerRow(end - begin, grid.max_columns);
    for (size_t i = begin; i < end; ++i) {
      if ((i - begin) % columns == 0) rows.emplace_back();
      rows.back().push_back(MakeCell(grid, i, rows.back().empty()));
    }
  }
  return rows;
}

// The left edge of each column's plots.
std::vector<double> ColumnEdges(const std::vector<Row>& rows, double panel_width) {
  std::vector<double> edges;
  for (const Row& row : rows) {
    edges.resize(std::max(edges.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) edges[i] = std::max(edges[i], row[i].LeftRoom());
  }
  double start = kMargin;
  for (double& edge : edges) {
    edge = std::ceil(start + edge);
    start = edge + panel_width + kPanelGap;
  }
  return edges;
}

// `at` is on the first baseline.
void DrawLines(Svg& svg, std::string_view kind, const Lines& lines, SvgPoint at,
               const TextStyle& style) {
  svg.BeginGroup(kind);
  for (const std::string& line : lines) {
    svg.Text(at, line, style);
    (style.vertical ? at.x : at.y) += kLineHeight;
  }
  svg.EndGroup();
}

// Returns the bottom of its texts.
double DrawCell(Svg& svg, const Cell& cell, const SvgBox& box, double left_room) {
  const PlotPanel& panel = *cell.panel;
  const SvgPoint centre{(box.left + box.right) / 2, (box.top + box.bottom) / 2};
  svg.BeginGroup("panel");
  DrawLines(svg, "title", cell.title, {centre.x, box.top + 8 - HeightOf(cell.title)}, kTitle);
  DrawVerticalAxis(svg, panel.y, box, cell.y_labelled);
  DrawHorizontalAxis(svg, panel.x, box, true);
  DrawLines(svg, "y-title", cell.y_title, {box.left - left_room + 11, centre.y}, kYTitle);
  const double bottom = box.bottom + kTickLabelHeight;
  DrawLines(svg, "x-title", cell.x_title, {centre.x, bottom + 14}, kXTitle);
  panel.draw(svg, {box, panel.x, panel.y});
  svg.BeginGroup("frame");
  svg.Rectangle(box, {.stroke = kInkColour, .stroke_width = 0.8});
  svg.EndGroup();
  svg.EndGroup();
  return bottom + HeightOf(cell.x_title);
}

double Position(const PlotAxis& axis, double value) {
  return axis.logarithmic ? std::log10(value) : value;
}

// `narrowest_text` is the least width for the legend and the notes. At 0, they take the sheet's.
PaperPage DrawSheet(const PlotGrid& grid, double narrowest_text) {
  const std::vector<Row> rows = MakeRows(grid);
  const std::vector<double> edges = ColumnEdges(rows, grid.panel_width);
  Svg svg;
  double bottom = 0;
  for (const Row& row : rows) {
    double top = bottom + kRowGap;
    for (const Cell& cell : row) {
      if (!cell.title.empty()) top = std::max(top, bottom + kRowGap + 6 + HeightOf(cell.title));
    }
    for (size_t i = 0; i < row.size(); ++i) {
      const SvgBox box{edges[i], top, edges[i] + grid.panel_width, top + row[i].height};
      // The first column's titles stand in one line.
      const double left_room = i == 0 ? edges[0] - kMargin : row[i].LeftRoom();
      bottom = std::max(bottom, DrawCell(svg, row[i], box, left_room));
    }
  }
  const double left = narrowest_text > 0 ? edges.front() : kMargin;
  const double width = std::max(narrowest_text, edges.back() + grid.panel_width - left);
  bottom = DrawLegend(svg, grid.legend, {left, bottom + kRowGap}, width);
  bottom = DrawColourBar(svg, grid.colour_bar, {left, bottom});
  bottom = DrawNotes(svg, grid.notes, {left, bottom + 2}, width);
  const SvgPoint size{left + width + kPanelGap, bottom + kMargin};
  return {svg.Document(size.x, size.y, grid.description), size.x, size.y};
}

PaperPage DrawPage(const PlotGrid& grid, size_t index) {
  PlotGrid page{.panels = {grid.panels[index]},
                .max_columns = 1,
                .panel_width = grid.fixed_size ? grid.panel_width : kPaperPanel.x,
                .panel_height = grid.fixed_size ? grid.panel_height : kPaperPanel.y,
                .legend = grid.legend,
                .colour_bar = grid.colour_bar,
                .description = grid.description};
  if (grid.panels.size() == 1) page.panels[0].title.clear();
  std::ranges::copy_if(grid.panels, std::back_inserter(page.panels),
                       [&](const PlotPanel& panel) { return panel.under == index; });
  return DrawSheet(page, grid.colour_bar.steps.empty() ? 0 : kNarrowestText);
}

}  // namespace

double PlotArea::X(double value) const { return x.Horizontal(box).Pixel(Position(x, value)); }

double PlotArea::Y(double value) const { return y.Vertical(box).Pixel(Position(y, value)); }

Drawing DrawPlotGrid(const PlotGrid& grid) {
  Drawing drawing{DrawSheet(grid, kNarrowestText).svg};
  for (size_t i = 0; i < grid.panels.size(); ++i) {
    if (!grid.panels[i].under) drawing.pages.push_back(DrawPage(grid, i));
  }
  return drawing;
}

size_t PanelsPerRow(size_t count, size_t max_columns) {
  const size_t rows = (count + max_columns - 1) / max_columns;
  return (count + rows - 1) / rows;
}

double DrawNotes(Svg& svg, std::span<const std::string> notes, SvgPoint corner, double width) {
  svg.BeginGroup("notes");
  for (const std::string& note : notes) {
    for (const std::string& line : WrapLabel(PrintableText(note), kNote.size, width, 8)) {
      svg.Text({corner.x, corner.y += 14}, line, kNote);
    }
  }
  svg.EndGroup();
  return corner.y;
}

}  // namespace winnow
