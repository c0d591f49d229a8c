#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <absl/strings/str_cat.h>

#include "report/analysis/position_curve.h"
#include "report/figures/figures.h"
#include "report/figures/source_figures.h"
#include "report/plot/palette.h"
#include "report/plot/panels.h"

namespace winnow {
namespace {

constexpr double kFewPrompts = 5;  // a mean of fewer is drawn faintly
constexpr size_t kMostCurvesInPanel = 7;
constexpr size_t kMostPanelColumns = 3;
constexpr double kMarkersPerLine = 5;

// The points before the first that few prompts reach.
std::span<const PositionPoint> FirmPart(const PositionCurve& curve) {
  return {curve.begin(), std::find_if(curve.begin(), curve.end(), [](const PositionPoint& point) {
            return point.prompts < kFewPrompts;
          })};
}

void DrawBand(Svg& svg, const PlotArea& area, std::span<const PositionPoint> points,
              const std::string& colour) {
  std::vector<SvgPoint> outline;
  std::vector<SvgPoint> lower;
  for (const PositionPoint& point : points) {
    if (!point.jsd.interval) continue;
    outline.push_back(area.At(point.position, point.jsd.interval->high));
    lower.push_back(area.At(point.position, point.jsd.interval->low));
  }
  if (outline.empty()) return;
  outline.insert(outline.end(), lower.rbegin(), lower.rend());
  svg.Polygon(outline, {.fill = colour, .fill_opacity = 0.16});
}

class PositionPainter {
 public:
  PositionPainter(const Results& results, std::map<const VariantFigures*, PositionCurve> curves)
      : results_(results), curves_(std::move(curves)) {}

  void DrawJsd(Svg& svg, const PlotArea& area, const VariantList& contenders) const {
    for (const VariantFigures* contender : contenders) {
      svg.BeginGroup("band", contender->name);
      DrawBand(svg, area, FirmPart(curves_.at(contender)), MarkerOf(*contender, results_).colour);
      svg.EndGroup();
    }
    for (const VariantFigures* contender : contenders) DrawLine(svg, area, *contender);
    // Each line's markers are a little further along than the last one's.
    double phase = 0.5;
    for (const VariantFigures* contender : contenders) {
      const PositionCurve& curve = curves_.at(contender);
      MarkerStyle marker = MarkerOf(*contender, results_);
      marker.radius = 3.2;
      const double gap = (area.box.right - area.box.left) / kMarkersPerLine;
      double next =
          std::min(area.X(curve.back().position),
                   area.box.left + gap * phase++ / static_cast<double>(contenders.size()));
      svg.BeginGroup("markers", contender->name);
      for (const PositionPoint& point : curve) {
        const SvgPoint at = area.At(point.position, point.jsd.value);
        if (at.x < next) continue;
        DrawMarker(svg, at, marker);
        while (next <= at.x) next += gap;
      }
      svg.EndGroup();
    }
  }

  void DrawPrompts(Svg& svg, const PlotArea& area, const VariantList& contenders) const {
    for (const VariantFigures* contender : contenders) {
      const PositionCurve& curve = curves_.at(contender);
      std::vector<SvgPoint> line;
      for (const PositionPoint& point : curve)
        line.push_back(area.At(point.position, point.prompts));
      line.push_back(area.At(curve.back().position, 0));
      svg.BeginGroup("prompts", contender->name);
      svg.Polyline(line, {.stroke = MarkerOf(*contender, results_).colour, .stroke_width = 1.2});
      svg.EndGroup();
    }
  }

 private:
  void DrawLine(Svg& svg, const PlotArea& area, const VariantFigures& contender) const {
    const PositionCurve& curve = curves_.at(&contender);
    const std::string colour = MarkerOf(contender, results_).colour;
    std::vector<SvgPoint> line;
    for (const PositionPoint& point : curve)
      line.push_back(area.At(point.position, point.jsd.value));
    const size_t firm = FirmPart(curve).size();
    svg.BeginGroup("line", contender.name);
    if (firm > 0)
      svg.Polyline(std::span(line).first(firm), {.stroke = colour, .stroke_width = 1.4});
    if (firm < line.size()) {
      svg.Polyline(std::span(line).subspan(firm > 0 ? firm - 1 : 0),
                   {.stroke = colour, .stroke_width = 0.7, .dashed = true});
    }
    svg.EndGroup();
  }

  const Results& results_;
  const std::map<const VariantFigures*, PositionCurve> curves_;
};

// Logarithmic, since the texts part within a few tokens and the rest is flat.
PlotAxis PositionAxis(size_t length) {
  const double last = std::log10(static_cast<double>(std::max<size_t>(length, 2)));
  PlotAxis axis{.low = -0.04 * last, .high = 1.04 * last, .logarithmic = true};
  for (size_t position = 1; position <= std::max<size_t>(length, 2); position *= 2) {
    axis.ticks.push_back(
        {.at = std::log10(static_cast<double>(position)), .label = std::to_string(position)});
  }
  return axis;
}

std::string PositionNote(const VariantList& contenders, size_t length) {
  return absl::StrCat(
      "The JSD between the original's next-token distribution and a variant's, each on its own "
      "completion: the mean over the prompts for which both reach the position, which the strip "
      "counts. The band is its 95% bootstrap interval. A line is thin and dashed, with no band, "
      "where fewer than ",
      kFewPrompts, " prompts remain.",
      HasSeveralSeeds(contenders) ? " Lines and bands are averaged over the seeds." : "",
      length > 2 * kPointsPerOctave ? absl::StrCat(" Past position ", 2 * kPointsPerOctave,
                                                   ", lines and bands are averaged over bins, ",
                                                   kPointsPerOctave, " to each doubling.")
                                    : "");
}

std::optional<Figure> DrawPositions(const Analysis& analysis, const std::string& source) {
  const VariantList contenders = ContendersWhere(analysis, [&](const VariantFigures& contender) {
    return !PositionCurveOf(contender, source).empty();
  });
  if (contenders.empty()) return std::nullopt;
  size_t length = 0;
  for (const VariantFigures* contender : contenders)
    length = std::max(length, PositionCount(*contender, source));

  std::string csv = ContenderCsvHeader({"position", "width", "prompts", "jsd", "low", "high"});
  std::map<const VariantFigures*, PositionCurve> curves;
  ValueRange jsd;
  ValueRange prompts;
  for (const VariantFigures* contender : contenders) {
    for (const PositionPoint& point : curves[contender] = PositionCurveOf(*contender, source)) {
      csv += ContenderCsvRow(*contender, {point.position, point.width, point.prompts}, point.jsd);
      AddEstimate(jsd, point.jsd);
      prompts.Add(point.prompts);
    }
  }
  const PositionPainter painter(analysis.results, std::move(curves));

  const PlotAxis x = PositionAxis(length);
  const std::vector<ContenderPanel> panels =
      PanelsByRatio(contenders, analysis.results, kMostCurvesInPanel);
  PlotGrid grid{
      .max_columns = PanelsPerRow(panels.size(), kMostPanelColumns),
      .panel_width = panels.size() > 2 ? 320.0 : 420.0,
      .panel_height = 220,
      .legend = ContenderLegend(contenders, analysis.results,
                                {VariantKind::kCompressed, VariantKind::kOutside}),
      .notes = {PositionNote(contenders, length) + PromptSourceNote(analysis.results, source)},
      .description = "Jensen-Shannon divergence by position in the completion."};
  // Each row of panels has a row of strips under it.
  std::vector<PlotPanel> strips;
  for (const ContenderPanel& panel : panels) {
    grid.panels.push_back(
        {.title = panel.title,
         .x = x,
         .y = LinearAxis(0, jsd.most, {.grid = true, .from_zero = true}),
         .y_title = "Mean JSD (nats)",
         .draw = [&](Svg& svg,
                     const PlotArea& area) { painter.DrawJsd(svg, area, panel.contenders); },
         .starts_row = strips.empty()});
    strips.push_back(
        {.x = x,
         .y = LinearAxis(0, prompts.most, {.max_labels = 5, .whole = true, .from_zero = true}),
         .x_title = "Position in the completion (tokens)",
         .y_title = "Prompts",
         .draw = [&](Svg& svg,
                     const PlotArea& area) { painter.DrawPrompts(svg, area, panel.contenders); },
         .starts_row = strips.empty(),
         .height_share = 0.28,
         .under = grid.panels.size() - 1});
    if (strips.size() == grid.max_columns || &panel == &panels.back()) {
      grid.panels.insert(grid.panels.end(), strips.begin(), strips.end());
      strips.clear();
    }
  }
  return Figure{.drawing = DrawPlotGrid(grid), .csv = std::move(csv)};
}

}  // namespace

Figures PositionFigures(const Analysis& analysis) {
  return FigurePerPromptSource(analysis.results, "jsd-by-position", [&](const std::string& source) {
    return DrawPositions(analysis, source);
  });
}

}  // namespace winnow
