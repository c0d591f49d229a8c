#include "report/cross_perplexity_figure.h"

#include <algorithm>
#include <vector>

#include "report/axis.h"
#include "report/escape.h"
#include "report/palette.h"
#include "report/panels.h"
#include "report/svg.h"
#include "report/text_layout.h"
#include "report/violin.h"

namespace winnow {
namespace {

constexpr size_t kMaxColumns = 12;
constexpr size_t kMaxLabelLines = 7;  // for a name, and again for its options

// Lengths are in pixels.
constexpr double kLeftMargin = 92;
constexpr double kRightMargin = 12;
constexpr double kPanelGap = 18;
constexpr double kRowGap = 16;
constexpr double kNarrowestColumn = 80;
constexpr double kNarrowestRow = 400;  // room for the notes
constexpr double kViolinWidth = 62;
constexpr double kTitleHeight = 30;
constexpr double kPlotHeight = 290;
constexpr double kLineHeight = 14;

constexpr TextStyle kPanelTitle{.size = 13, .bold = true};
constexpr TextStyle kAxisTitle{.size = 14};
constexpr TextStyle kName{.size = 12.5};
constexpr TextStyle kOptions{.size = 10, .colour = kMutedColour};
constexpr TextStyle kCell{.size = 11, .colour = kInkColour};
constexpr TextStyle kRowHeading{.size = 11, .anchor = TextAnchor::kEnd, .colour = kMutedColour};
constexpr TextStyle kNote{.size = 10, .anchor = TextAnchor::kStart, .colour = kMutedColour};

PlotAxis SharedAxis(const Results& results, CrossPerplexityForm form) {
  std::vector<double> all;
  for (const VariantResult& variant : results.variants) {
    const std::vector<double> values = CrossPerplexities(variant, form);
    all.insert(all.end(), values.begin(), values.end());
  }
  if (all.empty()) return LogarithmicAxis(1, 10);
  const auto [least, most] = std::minmax_element(all.begin(), all.end());
  return LogarithmicAxis(*least, *most);
}

// Widens the columns of a figure that has few.
double ColumnWidth(const std::vector<PanelRow>& rows) {
  size_t most = 1;
  for (const PanelRow& row : rows) {
    size_t columns = 0;
    for (const VariantPanel& panel : row) columns += panel.variants.size();
    most = std::max(most, columns);
  }
  return std::max(kNarrowestColumn, kNarrowestRow / static_cast<double>(most));
}

class Figure {
 public:
  Figure(const Results& results, CrossPerplexityForm form)
      : results_(results),
        form_(form),
        axis_(SharedAxis(results, form)),
        rows_(ArrangePanels(results, kMaxColumns)),
        column_width_(ColumnWidth(rows_)),
        measures_(SummaryColumns(results)) {
    std::erase_if(measures_,
                  [](const SummaryColumn& column) { return column.is_cross_perplexity; });
  }

  std::string Draw() {
    SvgPoint end;
    for (const PanelRow& row : rows_) {
      const SvgPoint corner = DrawRow(row, end.y > 0 ? end.y + kRowGap : 0);
      end = {std::max(end.x, corner.x), corner.y};
    }
    const std::string note =
        form_ == CrossPerplexityForm::kGivenPrompt
            ? "The original model scores each completion given its prompt."
            : "The original model scores each completion alone, from its second token.";
    svg_.Text({kLeftMargin, end.y += kLineHeight}, note, kNote);
    if (NeedsCompactFootnote(results_)) {
      svg_.Text({kLeftMargin, end.y += kLineHeight}, kCompactFootnote, kNote);
    }
    return svg_.Document(end.x + kRightMargin, end.y + 10,
                         "Violins of cross perplexity by generator model. " + note);
  }

 private:
  struct LabelLine {
    std::string text;
    TextStyle style;
  };

  std::vector<LabelLine> Label(const VariantResult& variant) const {
    const VariantLook look = LookOf(variant, results_);
    std::vector<LabelLine> lines;
    const auto add = [&](const std::string& text, const TextStyle& style) {
      for (const std::string& line :
           WrapLabel(PrintableText(text), style.size, column_width_ - 6, kMaxLabelLines)) {
        lines.push_back({line, style});
      }
    };
    add(look.label, kName);
    add(look.options, kOptions);
    return lines;
  }

  // Returns the row's bottom right corner.
  SvgPoint DrawRow(const PanelRow& row, double top) {
    size_t label_lines = 1;
    for (const VariantPanel& panel : row) {
      for (const VariantResult* variant : panel.variants) {
        label_lines = std::max(label_lines, Label(*variant).size());
      }
    }
    SvgBox plot{.top = top + kTitleHeight,
                .right = kLeftMargin - kPanelGap,
                .bottom = top + kTitleHeight + kPlotHeight};
    const double table_top = plot.bottom + 14 + kLineHeight * static_cast<double>(label_lines);
    for (const VariantPanel& panel : row) {
      plot.left = plot.right + kPanelGap;
      plot.right = plot.left + column_width_ * static_cast<double>(panel.variants.size());
      DrawPanel(panel, plot, table_top, &panel == &row.front());
    }

    double y = table_top + kLineHeight;
    svg_.Text({kLeftMargin - 8, y}, "n", kRowHeading);
    for (const SummaryColumn& measure : measures_) {
      svg_.Text({kLeftMargin - 8, y += kLineHeight}, measure.Heading(), kRowHeading);
    }
    svg_.Text({(kLeftMargin + plot.right) / 2, y + 26}, "Generator model", kAxisTitle);
    svg_.Text({22, (plot.top + plot.bottom) / 2}, "Cross perplexity",
              {.size = kAxisTitle.size, .vertical = true});
    return {plot.right, y + 34};
  }

  void DrawPanel(const VariantPanel& panel, const SvgBox& plot, double table_top, bool leftmost) {
    svg_.BeginGroup("panel");
    svg_.Text({(plot.left + plot.right) / 2, plot.top - 9}, panel.title, kPanelTitle);
    DrawVerticalAxis(svg_, axis_, plot, leftmost);
    svg_.Rectangle(plot, {.stroke = kInkColour, .stroke_width = 0.8});
    svg_.Line({plot.left, table_top}, {plot.right, table_top},
              {.stroke = kGridColour, .stroke_width = 0.6});
    double centre = plot.left + column_width_ / 2;
    for (const VariantResult* variant : panel.variants) {
      DrawVariant(*variant, centre, plot, table_top);
      centre += column_width_;
    }
    svg_.EndGroup();
  }

  void DrawVariant(const VariantResult& variant, double centre, const SvgBox& plot,
                   double table_top) {
    svg_.BeginGroup("variant", variant.name);
    const std::vector<double> values = CrossPerplexities(variant, form_);
    if (values.empty()) {
      svg_.Text({centre, (plot.top + plot.bottom) / 2}, "no value", kOptions);
    } else {
      DrawLogViolin(svg_, values, axis_.Vertical(plot),
                    {centre, kViolinWidth, LookOf(variant, results_).colour});
    }
    svg_.Line({centre, plot.bottom}, {centre, plot.bottom + 4},
              {.stroke = kInkColour, .stroke_width = 0.8});

    double y = plot.bottom + 5;
    for (const LabelLine& line : Label(variant)) {
      svg_.Text({centre, y += kLineHeight}, line.text, line.style);
    }
    y = table_top + kLineHeight;
    svg_.Text({centre, y}, std::to_string(values.size()), kCell);
    const VariantSummary summary = SummarizeVariant(variant);
    for (const SummaryColumn& measure : measures_) {
      svg_.Text({centre, y += kLineHeight}, measure.cell(summary).value_or("–"), kCell);
    }
    svg_.EndGroup();
  }

  const Results& results_;
  const CrossPerplexityForm form_;
  const PlotAxis axis_;
  const std::vector<PanelRow> rows_;
  const double column_width_;
  std::vector<SummaryColumn> measures_;  // the rows under the violins
  Svg svg_;
};

}  // namespace

std::optional<std::string> CrossPerplexityFigure(const Results& results, CrossPerplexityForm form) {
  const auto answered = [](const VariantResult& variant) { return !variant.completions.empty(); };
  if (std::none_of(results.variants.begin(), results.variants.end(), answered)) return std::nullopt;
  return Figure(results, form).Draw();
}

}  // namespace winnow
