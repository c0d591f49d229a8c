#include "report/figures/violin_sheet.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "report/plot/escape.h"
#include "report/plot/palette.h"
#include "report/plot/panels.h"
#include "report/plot/text_layout.h"
#include "report/plot/violin.h"

namespace winnow {
namespace {

constexpr size_t kMaxColumns = 12;
constexpr size_t kMaxPaperColumns = 5;
constexpr size_t kMaxLabelLines = 7;  // for a name, and again for its options

// Lengths are in pixels.
constexpr double kRightMargin = 12;
constexpr double kPanelGap = 18;
constexpr double kRowGap = 16;
constexpr double kTitleHeight = 30;
constexpr double kLineHeight = 14;

struct Proportions {
  double left_margin;
  double narrowest_column;
  double narrowest_row;
  double violin_width;
  double plot_height;
};
constexpr Proportions kForScreen{92, 80, 400, 62, 290};
constexpr Proportions kForPaper{72, 66, 330, 50, 190};

constexpr TextStyle kPanelTitle{.size = 13, .bold = true};
constexpr TextStyle kAxisTitle{.size = 14};
constexpr TextStyle kName{.size = 12.5};
constexpr TextStyle kOptions{.size = 10, .colour = kMutedColour};
constexpr TextStyle kFlag{.size = 11, .colour = "#b03a00", .bold = true};
constexpr TextStyle kCell{.size = 11, .colour = kInkColour};
constexpr TextStyle kRowHeading{.size = 11, .anchor = TextAnchor::kEnd, .colour = kMutedColour};
constexpr ShapeStyle kFlagShade{.fill = "#d55e00", .fill_opacity = 0.09};

// Each row has its own axis, so that one broken variant does not flatten the violins of all sizes.
PlotAxis AxisOf(const PanelRow& row, const ViolinSheet& sheet) {
  ValueRange range;
  for (const ContenderPanel& panel : row) {
    for (const VariantFigures* contender : panel.contenders) {
      for (const double value : sheet.columns.at(contender).sorted) range.Add(value);
    }
  }
  return range.empty() ? LogarithmicAxis(1, 10) : LogarithmicAxis(range.least, range.most);
}

// Widens the columns of a figure that has few.
double ColumnWidth(const std::vector<PanelRow>& rows, const Proportions& sizes) {
  size_t most = 1;
  for (const PanelRow& row : rows) {
    size_t columns = 0;
    for (const ContenderPanel& panel : row) columns += panel.contenders.size();
    most = std::max(most, columns);
  }
  return std::max(sizes.narrowest_column, sizes.narrowest_row / static_cast<double>(most));
}

class SheetPainter {
 public:
  SheetPainter(const ViolinSheet& sheet, const Results& results, std::vector<PanelRow> rows,
               const Proportions& sizes)
      : sheet_(sheet),
        results_(results),
        rows_(std::move(rows)),
        sizes_(sizes),
        column_width_(ColumnWidth(rows_, sizes)) {}

  PaperPage Draw(const std::string& description) {
    SvgPoint end;
    for (const PanelRow& row : rows_) {
      const SvgPoint corner = DrawRow(row, end.y > 0 ? end.y + kRowGap : 0);
      end = {std::max(end.x, corner.x), corner.y};
    }
    end.y = DrawNotes(svg_, sheet_.notes, {sizes_.left_margin, end.y}, end.x - sizes_.left_margin);
    const SvgPoint size{end.x + kRightMargin, end.y + 10};
    return {svg_.Document(size.x, size.y, description), size.x, size.y};
  }

 private:
  struct LabelLine {
    std::string text;
    TextStyle style;
  };

  std::vector<LabelLine> Label(const VariantFigures& contender) const {
    const VariantLook look = LookOf(contender.first(), results_);
    std::vector<LabelLine> lines;
    const auto add = [&](const std::string& text, const TextStyle& style) {
      for (const std::string& line :
           WrapLabel(PrintableText(text), style.size, column_width_ - 6, kMaxLabelLines)) {
        lines.push_back({line, style});
      }
    };
    add(look.label, kName);
    add(look.options, kOptions);
    if (contender.variants.size() > 1)
      add(absl::StrCat(contender.variants.size(), " seeds"), kOptions);
    if (const int empty = sheet_.columns.at(&contender).empty; empty > 0)
      add(absl::StrCat(empty, " empty"), kOptions);
    if (contender.degenerate()) add("degenerate", kFlag);
    return lines;
  }

  // Returns the row's bottom right corner.
  SvgPoint DrawRow(const PanelRow& row, double top) {
    axis_ = AxisOf(row, sheet_);
    size_t label_lines = 1;
    for (const ContenderPanel& panel : row) {
      for (const VariantFigures* contender : panel.contenders) {
        label_lines = std::max(label_lines, Label(*contender).size());
      }
    }
    SvgBox plot{.top = top + kTitleHeight,
                .right = sizes_.left_margin - kPanelGap,
                .bottom = top + kTitleHeight + sizes_.plot_height};
    const double table_top = plot.bottom + 14 + kLineHeight * static_cast<double>(label_lines);
    for (const ContenderPanel& panel : row) {
      plot.left = plot.right + kPanelGap;
      plot.right = plot.left + column_width_ * static_cast<double>(panel.contenders.size());
      DrawPanel(panel, plot, table_top, &panel == &row.front());
    }

    double y = table_top;
    for (const std::string& heading : sheet_.headings) {
      svg_.Text({sizes_.left_margin - 8, y += kLineHeight}, heading, kRowHeading);
    }
    if (!sheet_.headings.empty()) {
      svg_.Text({(sizes_.left_margin + plot.right) / 2, y + 26}, "Generator model", kAxisTitle);
      y += 34;
    }
    svg_.Text({22, (plot.top + plot.bottom) / 2}, "Cross perplexity",
              {.size = kAxisTitle.size, .vertical = true});
    return {plot.right, y};
  }

  void DrawPanel(const ContenderPanel& panel, const SvgBox& plot, double table_top, bool leftmost) {
    svg_.BeginGroup("panel");
    svg_.Text({(plot.left + plot.right) / 2, plot.top - 9}, panel.title, kPanelTitle);
    DrawVerticalAxis(svg_, axis_, plot, leftmost);
    svg_.Rectangle(plot, {.stroke = kInkColour, .stroke_width = 0.8});
    if (!sheet_.headings.empty())
      svg_.Line({plot.left, table_top}, {plot.right, table_top},
                {.stroke = kGridColour, .stroke_width = 0.6});
    double centre = plot.left + column_width_ / 2;
    for (const VariantFigures* contender : panel.contenders) {
      DrawColumn(*contender, centre, plot, table_top);
      centre += column_width_;
    }
    svg_.EndGroup();
  }

  void DrawColumn(const VariantFigures& contender, double centre, const SvgBox& plot,
                  double table_top) {
    const ViolinColumn& column = sheet_.columns.at(&contender);
    svg_.BeginGroup("variant", contender.name);
    if (contender.degenerate()) {
      const double bottom = table_top + kLineHeight * static_cast<double>(column.cells.size()) + 5;
      svg_.BeginGroup("flag", absl::StrJoin(contender.faults, "; "));
      svg_.Rectangle(
          {centre - column_width_ / 2 + 1, plot.top, centre + column_width_ / 2 - 1, bottom},
          kFlagShade);
      svg_.EndGroup();
    }
    if (column.sorted.empty()) {
      svg_.Text({centre, (plot.top + plot.bottom) / 2}, "no value", kOptions);
    } else {
      DrawLogViolin(svg_, column.sorted, axis_.Vertical(plot),
                    {centre, sizes_.violin_width, LookOf(contender.first(), results_).colour});
    }
    svg_.Line({centre, plot.bottom}, {centre, plot.bottom + 4},
              {.stroke = kInkColour, .stroke_width = 0.8});

    double y = plot.bottom + 5;
    for (const LabelLine& line : Label(contender)) {
      svg_.Text({centre, y += kLineHeight}, line.text, line.style);
    }
    y = table_top;
    for (const std::string& cell : column.cells) svg_.Text({centre, y += kLineHeight}, cell, kCell);
    svg_.EndGroup();
  }

  const ViolinSheet& sheet_;
  const Results& results_;
  PlotAxis axis_;  // of the row that is being drawn
  const std::vector<PanelRow> rows_;
  const Proportions sizes_;
  const double column_width_;
  Svg svg_;
};

}  // namespace

Drawing DrawViolinSheet(const ViolinSheet& sheet, const Results& results) {
  const std::string description =
      "Violins of cross perplexity by generator model. " + sheet.notes.front();
  Drawing drawing{SheetPainter(sheet, results,
                               ArrangePanels(sheet.contenders, results, kMaxColumns), kForScreen)
                      .Draw(description)
                      .svg};
  ViolinSheet bare{sheet.contenders, sheet.columns};
  for (auto& [contender, column] : bare.columns) column.cells.clear();
  for (const ContenderPanel& panel : PanelsByRatio(sheet.contenders, results, kMaxPaperColumns))
    drawing.pages.push_back(SheetPainter(bare, results, {{panel}}, kForPaper).Draw(description));
  return drawing;
}

}  // namespace winnow
