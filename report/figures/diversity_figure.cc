#include <algorithm>
#include <array>
#include <utility>

#include "report/figures/figures.h"
#include "report/figures/source_figures.h"
#include "report/plot/palette.h"
#include "report/plot/panels.h"

namespace winnow {
namespace {

constexpr std::array<Metric, kNgramSizes.size()> kMetrics = {
    Metric::kDiversity2, Metric::kDiversity3, Metric::kDiversity4};

constexpr size_t kMostInPanel = 11;
constexpr double kMarkerPitch = 13;  // pixels
constexpr double kWidestRow = 1000;

// Each size of n-gram has a cell, in which the contenders stand side by side.
void DrawDiversityPanel(Svg& svg, const PlotArea& area, const VariantList& contenders,
                        const std::string& source, const Results& results) {
  const auto count = static_cast<double>(contenders.size());
  for (size_t size = 0; size < kMetrics.size(); ++size) {
    const double left = static_cast<double>(size) - 0.5;
    if (size > 0) {
      svg.Line({area.X(left), area.box.top}, {area.X(left), area.box.bottom},
               {.stroke = kGridColour, .stroke_width = 0.6});
    }
    double place = 0.5;
    for (const VariantFigures* contender : contenders) {
      ++place;
      const std::optional<Estimate> estimate = contender->Get(kMetrics[size], source);
      if (!estimate) continue;
      if (contender->first().kind == VariantKind::kOriginal) {
        svg.Line(area.At(left, estimate->value), area.At(left + 1, estimate->value),
                 {.stroke = kMutedColour, .stroke_width = 0.7, .dashed = true});
      }
      DrawEstimate(svg, area, left + place / (count + 2), *estimate, MarkerOf(*contender, results),
                   contender->name);
    }
  }
}

std::optional<Figure> DrawDiversity(const Analysis& analysis, const std::string& source) {
  const Results& results = analysis.results;
  // Whatever has longer n-grams has the shortest too.
  const VariantList contenders = ContendersWhere(analysis, [&](const VariantFigures& contender) {
    return contender.Get(kMetrics.front(), source).has_value();
  });
  if (contenders.empty()) return std::nullopt;

  std::string csv = ContenderCsvHeader({"n", "diversity", "low", "high"});
  ValueRange range;
  for (const VariantFigures* contender : contenders) {
    for (size_t size = 0; size < kMetrics.size(); ++size) {
      if (const std::optional<Estimate> estimate = contender->Get(kMetrics[size], source)) {
        AddEstimate(range, *estimate);
        csv += ContenderCsvRow(*contender, {kNgramSizes[size]}, *estimate);
      }
    }
  }
  std::vector<std::string> sizes;
  sizes.reserve(kNgramSizes.size());
  for (const int n : kNgramSizes) sizes.push_back(std::to_string(n));

  PlotGrid grid{.panel_height = 220,
                .legend = ContenderLegend(contenders, results, {}),
                .description = "N-gram diversity of the completions."};
  const std::vector<ContenderPanel> panels = PanelsByRatio(contenders, results, kMostInPanel);
  if (panels.size() <= 2) grid.panel_width = 420;
  for (const ContenderPanel& panel : panels) {
    const size_t places = kMetrics.size() * (panel.contenders.size() + 2);
    grid.panel_width = std::max(grid.panel_width, kMarkerPitch * static_cast<double>(places));
    grid.panels.push_back({.title = panel.title,
                           .x = CategoryAxis(sizes),
                           // No share is above 1, so equal values get their room below.
                           .y = LinearAxis(std::min(range.least, 0.9), range.most, {.grid = true}),
                           .x_title = "N-gram size",
                           .y_title = "N-gram diversity",
                           .draw = [panel, &source, &results](Svg& svg, const PlotArea& area) {
                             DrawDiversityPanel(svg, area, panel.contenders, source, results);
                           }});
  }
  grid.max_columns = std::max<size_t>(2, static_cast<size_t>(kWidestRow / grid.panel_width));
  grid.notes = {
      "Distinct over total n-grams of a completion's tokens: the mean over the completions that "
      "have one, with its 95% bootstrap interval. The dashed line is the original's." +
      std::string(HasSeveralSeeds(contenders) ? " A point is the mean over its seeds." : "") +
      PromptSourceNote(results, source)};
  return Figure{.drawing = DrawPlotGrid(grid), .csv = std::move(csv)};
}

}  // namespace

Figures DiversityFigures(const Analysis& analysis) {
  return FigurePerPromptSource(analysis.results, "diversity", [&](const std::string& source) {
    return DrawDiversity(analysis, source);
  });
}

}  // namespace winnow
