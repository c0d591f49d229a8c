#include <cmath>
#include <utility>

#include <absl/strings/str_format.h>

#include "report/figures/figures.h"
#include "report/plot/palette.h"
#include "report/plot/plot_grid.h"
#include "report/results/csv.h"

namespace winnow {
namespace {

// Those that have a place.
std::vector<ExpertPoint> PointsOf(const VariantResult& variant, int layer) {
  const auto found = variant.subspace.find(layer);
  if (found == variant.subspace.end()) return {};
  std::vector<ExpertPoint> points = found->second;
  std::erase_if(points,
                [](const ExpertPoint& p) { return !std::isfinite(p.x) || !std::isfinite(p.y); });
  return points;
}

// How many of the original's experts are behind a point.
size_t MembersOf(const VariantResult& variant, int layer, const ExpertPoint& point) {
  const auto groups = variant.groups.find(layer);
  if (groups == variant.groups.end()) return 1;
  return groups->second.at(point.expert).size();
}

std::string AxisTitle(const Results& results, int layer, size_t component) {
  const double share = results.subspace_variance.at(layer)[component];
  if (!std::isfinite(share)) return absl::StrFormat("PC%d", component + 1);
  return absl::StrFormat("PC%d (%.1f%% of variance)", component + 1, 100 * share);
}

// The original's points are larger, so that they show around an expert that has not moved.
void DrawSubspacePanel(Svg& svg, const PlotArea& area, const VariantResult& variant, int layer,
                       const Results& results) {
  const VariantResult& original = results.variants.front();
  const double radius = results.experts > 64 ? 2 : 2.8;
  SvgPath before;
  for (const ExpertPoint& point : PointsOf(original, layer)) {
    before.AddCircle(area.At(point.x, point.y), 1.5 * radius);
  }
  svg.BeginGroup("original");
  svg.Path(before, {.fill = LookOf(original, results).colour, .fill_opacity = 0.75});
  svg.EndGroup();
  if (&variant == &original) return;

  SvgPath single;
  SvgPath merged;
  for (const ExpertPoint& point : PointsOf(variant, layer)) {
    const bool is_merged = MembersOf(variant, layer, point) > 1;
    (is_merged ? merged : single)
        .AddCircle(area.At(point.x, point.y), (is_merged ? 1.4 : 1) * radius);
  }
  const std::string colour = LookOf(variant, results).colour;
  svg.BeginGroup("experts", variant.name);
  svg.Path(single, {.fill = colour, .stroke = kInkColour, .stroke_width = 0.3});
  svg.Path(merged, {.fill = colour, .stroke = "#000000", .stroke_width = 1.4});
  svg.EndGroup();
}

}  // namespace

Figures SubspaceFigures(const Analysis& analysis) {
  const Results& results = analysis.results;
  const VariantResult& original = results.variants.front();
  PlotGrid grid{.max_columns = 4,
                .panel_width = 220,
                .panel_height = 200,
                .description = "The experts' mean outputs on two principal components."};
  std::string csv = CsvRow({"variant", "layer", "expert", "members", "pc1", "pc2"});
  bool any_merged = false;
  for (const auto& entry : results.subspace_variance) {
    const int layer = entry.first;
    ValueRange x;
    ValueRange y;
    std::vector<const VariantResult*> shown;
    for (const VariantResult& variant : results.variants) {
      for (const ExpertPoint& point : PointsOf(variant, layer)) {
        const size_t members = MembersOf(variant, layer, point);
        csv += CsvRow({variant.name, layer, point.expert, members, point.x, point.y});
        any_merged |= members > 1;
        x.Add(point.x);
        y.Add(point.y);
      }
      if (!PointsOf(variant, layer).empty() && IsFirstSeed(variant, results))
        shown.push_back(&variant);
    }
    // The original is in every panel, and has one to itself only when it is alone.
    if (shown.size() > 1) std::erase(shown, &original);
    for (const VariantResult* variant : shown) {
      grid.panels.push_back(
          {.title = absl::StrFormat("Layer %d: %s", layer, TitleOf(*variant, results)),
           .x = LinearAxis(x.least, x.most, {.max_labels = 5}),
           .y = LinearAxis(y.least, y.most, {.max_labels = 6}),
           .x_title = AxisTitle(results, layer, 0),
           .y_title = AxisTitle(results, layer, 1),
           .draw =
               [variant, layer, &results](Svg& svg, const PlotArea& area) {
                 DrawSubspacePanel(svg, area, *variant, layer, results);
               },
           // With a single variant, the layers stand side by side.
           .starts_row = shown.size() > 1 && variant == shown.front()});
    }
  }
  if (grid.panels.empty()) return {};
  grid.notes = {
      "A point is an expert's mean output over its routed tokens, on the first two principal "
      "components of the original's experts in that layer. The original's are grey, and the "
      "variant's are in colour." +
      std::string(any_merged ? " A black rim marks a merged expert." : "") +
      " An expert that no token reached has no point."};
  return {{.name = "expert-subspace", .drawing = DrawPlotGrid(grid), .csv = std::move(csv)}};
}

}  // namespace winnow
