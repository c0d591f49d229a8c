// Densities of the D3-D2 score gap at low and at high Min-K%, a panel for each model.

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "report/analysis/depth_analysis.h"
#include "report/analysis/depth_gaps.h"
#include "report/analysis/distribution.h"
#include "report/figures/depth_colours.h"
#include "report/figures/figures.h"
#include "report/plot/palette.h"
#include "report/plot/plot_grid.h"
#include "report/results/csv.h"

namespace winnow {
namespace {

constexpr double kAxisEnd = 1.5;
constexpr double kRounding = 1e-9;  // gaps this close are equal, as 4.1 - 3.1 and 4.2 - 3.2 are
constexpr double kFillOpacity = 0.2;
// As shares of the tallest density: for the counts above it, and for the marks under zero.
constexpr double kRoomAbove = 0.25;
constexpr double kRoomBelow = 0.17;

struct GapGroup {
  std::vector<DepthGap> DepthGaps::*edges;
  const char* name;
  const char* meaning;
  const char* colour;
  MarkerShape marker;
  bool dashed;
};

constexpr std::array<GapGroup, 2> kGroups = {{
    {&DepthGaps::low, "25%", "Min-K% below the 25th percentile (more memorised)", kDepthGreen,
     MarkerShape::kCircle, false},
    {&DepthGaps::high, "75%", "Min-K% above the 75th percentile (less memorised)", kDepthOrange,
     MarkerShape::kTriangleUp, true},
}};

struct GapCurve {
  std::vector<double> gaps;       // ascending
  std::vector<SvgPoint> density;  // in the axes' units; empty unless two gaps differ
};

using GapCurves = std::array<GapCurve, kGroups.size()>;

// The steps follow the bandwidth, so that no peak falls between them.
GapCurve CurveOf(const std::vector<DepthGap>& edges) {
  GapCurve curve;
  for (const DepthGap& edge : edges) curve.gaps.push_back(edge.gap);
  std::sort(curve.gaps.begin(), curve.gaps.end());
  if (edges.empty() || curve.gaps.back() - curve.gaps.front() < kRounding) return curve;
  const KernelDensity density(curve.gaps);
  const double from = std::max(-kAxisEnd, curve.gaps.front() - 4 * density.bandwidth());
  const double to = std::min(kAxisEnd, curve.gaps.back() + 4 * density.bandwidth());
  const int steps = static_cast<int>(8 * (to - from) / density.bandwidth());
  for (int i = 0; i <= steps; ++i) {
    const double gap = std::lerp(from, to, static_cast<double>(i) / steps);
    curve.density.push_back({gap, density.At(gap)});
  }
  return curve;
}

// 0 where there is no density.
double PeakOf(const GapCurves& curves) {
  double peak = 0;
  for (const GapCurve& curve : curves) {
    for (const SvgPoint& point : curve.density) peak = std::max(peak, point.y);
  }
  return peak;
}

PlotAxis DensityAxis(double peak) {
  if (peak == 0) return {.low = -kRoomBelow, .high = 1 + kRoomAbove};
  PlotAxis axis = LinearAxis(0, peak, {.max_labels = 6, .from_zero = true});
  axis.low = -kRoomBelow * peak;
  axis.high = (1 + kRoomAbove) * peak;
  return axis;
}

void DrawCurve(Svg& svg, const PlotArea& area, const GapCurve& curve, int index) {
  const GapGroup& group = kGroups[index];
  const ShapeStyle line{.stroke = group.colour, .stroke_width = 2, .dashed = group.dashed};
  const MarkerStyle marker{.shape = group.marker, .colour = group.colour, .radius = 2.8};
  const double zero = area.Y(0);
  svg.BeginGroup("gaps", group.meaning);
  if (!curve.density.empty()) {
    std::vector<SvgPoint> points;
    for (const SvgPoint& point : curve.density) points.push_back(area.At(point.x, point.y));
    svg.Polyline(points, line);
    points.insert(points.end(), {{points.back().x, zero}, {points.front().x, zero}});
    svg.Polygon(points, {.fill = group.colour, .fill_opacity = kFillOpacity});
  } else if (!curve.gaps.empty()) {
    // Each group has its own height, so that neither hides the other.
    const SvgPoint tip{area.X(curve.gaps.front()),
                       std::lerp(zero, area.box.top, 0.5 + 0.2 * index)};
    svg.Line({tip.x, zero}, tip, line);
    DrawMarker(svg, tip, {.shape = group.marker, .colour = group.colour});
  }

  svg.BeginGroup("marks");
  for (size_t i = 0; i < curve.gaps.size(); ++i) {
    if (i > 0 && curve.gaps[i] == curve.gaps[i - 1]) continue;
    DrawMarker(svg, {area.X(curve.gaps[i]), zero + 7 + 9 * index}, marker);
  }
  svg.EndGroup();

  const SvgPoint corner{area.box.left + 10, area.box.top + 11 + 13 * index};
  DrawMarker(svg, corner, marker);
  const size_t count = curve.gaps.size();
  svg.Text({corner.x + 8, corner.y + 3.5},
           absl::StrCat(group.name, ": ", count, count == 1 ? " edge" : " edges"),
           {.size = 10, .anchor = TextAnchor::kStart, .colour = kInkColour});
  svg.EndGroup();
}

void DrawCurves(Svg& svg, const PlotArea& area, const GapCurves& curves) {
  const ShapeStyle rule{.stroke = kGridColour, .stroke_width = 0.8};
  svg.Line({area.box.left, area.Y(0)}, {area.box.right, area.Y(0)}, rule);
  svg.Line(area.At(0, 0), {area.X(0), area.box.top}, rule);
  for (int i = 0; i < std::ssize(curves); ++i) DrawCurve(svg, area, curves[i], i);
}

std::string GapCsvRows(const QuestionGraph& graph, const std::string& variant,
                       const DepthGaps& gaps) {
  std::string csv;
  for (const GapGroup& group : kGroups) {
    for (const DepthGap& edge : gaps.*group.edges) {
      csv += CsvRow({variant, group.name, graph.nodes[edge.node].id,
                     graph.nodes[edge.predecessor].id, edge.min_k, edge.gap});
    }
  }
  return csv;
}

PlotGrid GridWithoutPanels(const DepthStudy& study) {
  const std::string whose =
      study.split_by.empty() ? "each model's own Min-K%" : "the Min-K% of " + study.split_by;
  PlotGrid grid{
      .lettered = true,
      .notes =
          {absl::StrCat("Gaps between ", study.scored_by, ". The depth-3 questions are split by ",
                        whose, ": ", study.min_k, "."),
           "An edge joins a depth-3 node to a predecessor, and marks under zero show the "
           "edges' gaps. A group whose gaps are all equal has no density, and a stem marks it."},
      .description =
          "Densities of the gap between the scores at depths 3 and 2, for questions of low and of "
          "high Min-K%, with a panel for each model."};
  for (const GapGroup& group : kGroups) {
    grid.legend.push_back({.label = absl::StrCat(group.name, ": ", group.meaning),
                           .colour = group.colour,
                           .line = true,
                           .dashed = group.dashed,
                           .patch_opacity = kFillOpacity,
                           .marker = group.marker});
  }
  return grid;
}

}  // namespace

Figures DepthGapFigures(const Analysis& analysis) {
  const Results& results = analysis.results;
  if (!AnyDepthValue(results, &DepthAnswer::score)) return {};
  PlotGrid grid = GridWithoutPanels(*results.depth);
  std::string csv = CsvRow({"variant", "group", "node", "predecessor", "min_k", "gap"});
  std::vector<double> peaks;
  bool any_empty = false;
  for (const VariantResult* variant : DepthVariants(results)) {
    const DepthGaps gaps = DepthGapsOf(*variant, results);
    csv += GapCsvRows(results.depth->graph, variant->name, gaps);
    if (!IsFirstSeed(*variant, results)) continue;
    const GapCurves curves = {CurveOf(gaps.low), CurveOf(gaps.high)};
    peaks.push_back(PeakOf(curves));
    any_empty = any_empty || gaps.low.empty() || gaps.high.empty();
    grid.panels.push_back(
        {.title = TitleOf(*variant, results),
         .x = LinearAxis(-kAxisEnd, kAxisEnd, {.max_labels = 7}),
         .y = DensityAxis(peaks.back()),
         .x_title = "Score gap, (D3 − D2) / 4",
         .y_title = "Density",
         .draw = [curves](Svg& svg, const PlotArea& area) { DrawCurves(svg, area, curves); }});
  }
  if (any_empty) {
    grid.notes.emplace_back(
        "A group has no edges when no Min-K% lies beyond its percentile, or scores are missing.");
  }
  const double tallest = *std::max_element(peaks.begin(), peaks.end());
  if (std::none_of(peaks.begin(), peaks.end(),
                   [&](double peak) { return peak > 0 && peak < tallest / 4; })) {
    for (PlotPanel& panel : grid.panels) panel.y = DensityAxis(tallest);
  } else {
    grid.notes.emplace_back(
        "Each panel has its own density axis, as a shared one would flatten some.");
  }
  return {{.name = "depth-gap", .drawing = DrawPlotGrid(grid), .csv = csv}};
}

}  // namespace winnow
