// Box plots of Min-K% at each depth, a panel for each model.

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "report/analysis/depth_analysis.h"
#include "report/analysis/distribution.h"
#include "report/figures/depth_colours.h"
#include "report/figures/figures.h"
#include "report/plot/palette.h"
#include "report/plot/plot_grid.h"
#include "report/results/csv.h"

namespace winnow {
namespace {

constexpr std::array<std::string_view, kDeepest> kColours = {kDepthBlue, kDepthOrange, kDepthGreen};
constexpr double kHalfBox = 20;     // in pixels
constexpr double kThinnestBox = 5;  // any flatter, and the median would hide its colour
constexpr double kCountRoom = 0.1;  // of the axis, added on top for the counts
constexpr ShapeStyle kInk{.stroke = kInkColour};

// A box as matplotlib's boxplot has it. Each whisker ends at the last value within 1.5
// interquartile ranges of the box, and never inside the box.
struct BoxPlot {
  explicit BoxPlot(const std::vector<double>& sorted)
      : q1(Quantile(sorted, 0.25)),
        median(Quantile(sorted, 0.5)),
        q3(Quantile(sorted, 0.75)),
        low(q1),
        high(q3) {
    const double reach = 1.5 * (q3 - q1);
    for (const double value : sorted) {
      if (value >= q1 - reach) low = std::min(low, value);
      if (value <= q3 + reach) high = std::max(high, value);
    }
  }

  double q1;
  double median;
  double q3;
  double low;
  double high;
};

using ValuesByDepth = std::array<std::vector<double>, kDeepest>;  // each in ascending order

ValuesByDepth MinKsOf(const QuestionGraph& graph, const VariantResult& variant) {
  ValuesByDepth values;
  for (size_t i = 0; i < graph.questions.size(); ++i) {
    if (const std::optional<double> min_k = variant.depth[i].min_k) {
      values[graph.questions[i].depth - 1].push_back(*min_k);
    }
  }
  for (std::vector<double>& of_depth : values) std::sort(of_depth.begin(), of_depth.end());
  return values;
}

// Linear, as the published figure is, unless a broken model would flatten every other box.
PlotAxis SharedAxis(const Results& results) {
  ValueRange range;
  for (const VariantResult* variant : DepthVariants(results)) {
    for (const DepthAnswer& answer : variant->depth) {
      if (answer.min_k) range.Add(*answer.min_k);
    }
  }
  PlotAxis axis = range.least > 0 && range.most > 100 * std::max(range.least, 1.0)
                      ? LogarithmicAxis(range.least, range.most)
                      : LinearAxis(std::min(range.least, 0.0), range.most, {.grid = true});
  axis.high += kCountRoom * (axis.high - axis.low);
  return axis;
}

void DrawBox(Svg& svg, const PlotArea& area, double x, const std::vector<double>& sorted,
             std::string_view colour) {
  const BoxPlot box(sorted);
  const double median = area.Y(box.median);
  svg.Line({x, area.Y(box.low)}, {x, area.Y(box.high)}, kInk);
  for (const double end : {box.low, box.high}) {
    svg.Line({x - kHalfBox / 2, area.Y(end)}, {x + kHalfBox / 2, area.Y(end)}, kInk);
  }
  const SvgBox outline{x - kHalfBox, area.Y(box.q3), x + kHalfBox, area.Y(box.q1)};
  if (outline.bottom - outline.top < kThinnestBox) {
    svg.Rectangle(outline, {.fill = colour, .stroke = colour, .stroke_width = 1});
    svg.Line({outline.left, median}, {outline.right, median},
             {.stroke = colour, .stroke_width = 3});
  } else {
    svg.Rectangle(outline, {.fill = colour, .stroke = kInkColour});
    svg.Line({outline.left, median}, {outline.right, median},
             {.stroke = "#000000", .stroke_width = 2});
  }
  for (const double value : sorted) {
    if (value < box.low || value > box.high) svg.Circle({x, area.Y(value)}, 2.5, kInk);
  }
}

void DrawBoxes(Svg& svg, const PlotArea& area, const ValuesByDepth& values) {
  for (int i = 0; i < kDeepest; ++i) {
    svg.BeginGroup("box");
    svg.Text({area.X(i), area.box.top + 13}, absl::StrCat("n = ", values[i].size()),
             {.size = 10, .colour = kMutedColour});
    if (!values[i].empty()) DrawBox(svg, area, area.X(i), values[i], kColours[i]);
    svg.EndGroup();
  }
}

std::string MinKCsv(const Results& results) {
  std::string csv = CsvRow({"variant", "question", "depth", "min_k"});
  for (const VariantResult* variant : DepthVariants(results)) {
    for (size_t i = 0; i < variant->depth.size(); ++i) {
      const Question& question = results.depth->graph.questions[i];
      csv += CsvRow({variant->name, question.id, question.depth, OrNull(variant->depth[i].min_k)});
    }
  }
  return csv;
}

}  // namespace

Figures DepthMinKFigures(const Analysis& analysis) {
  const Results& results = analysis.results;
  if (!AnyDepthValue(results, &DepthAnswer::min_k)) return {};
  PlotGrid grid{
      .max_columns = 4,
      .panel_width = 210,
      .panel_height = 230,
      .lettered = true,
      .notes = {results.depth->min_k + ". Higher means less memorised.",
                "A box spans the quartiles of n questions, with a line at the median. Whiskers end "
                "at the last value within 1.5 interquartile ranges, and points lie beyond."},
      .description = "Box plots of Min-K% at depth 1, 2 and 3, with a panel for each model."};
  const PlotAxis axis = SharedAxis(results);
  for (const VariantResult* variant : DepthVariants(results)) {
    if (!IsFirstSeed(*variant, results)) continue;
    const ValuesByDepth values = MinKsOf(results.depth->graph, *variant);
    grid.panels.push_back(
        {.title = TitleOf(*variant, results),
         .x = CategoryAxis({"D1", "D2", "D3"}),
         .y = axis,
         .x_title = "Depth",
         .y_title = "Min-K%",
         .draw = [values](Svg& svg, const PlotArea& area) { DrawBoxes(svg, area, values); }});
  }
  return {{.name = "depth-min-k", .drawing = DrawPlotGrid(grid), .csv = MinKCsv(results)}};
}

}  // namespace winnow
