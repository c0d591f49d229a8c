#include "report/figures/contender_marks.h"

#include <algorithm>
#include <set>
#include <utility>

#include "report/plot/palette.h"
#include "report/results/csv.h"

namespace winnow {
namespace {

constexpr double kCapReach = 3;  // pixels to each side of an interval's bar

std::string JoinedRow(std::vector<Json> cells, const std::vector<Json>& further) {
  cells.insert(cells.end(), further.begin(), further.end());
  return CsvRow(cells);
}

}  // namespace

VariantList ContendersWhere(const Analysis& analysis,
                            const std::function<bool(const VariantFigures&)>& wanted) {
  VariantList found;
  for (const VariantFigures& contender : analysis.contenders) {
    if (wanted(contender)) found.push_back(&contender);
  }
  return found;
}

MarkerStyle MarkerOf(const VariantFigures& contender, const Results& results) {
  const VariantLook look = LookOf(contender.first(), results);
  return {.shape = look.marker, .colour = look.colour, .hollow = contender.degenerate()};
}

std::vector<LegendEntry> ContenderLegend(const VariantList& contenders, const Results& results,
                                         const std::set<VariantKind>& lined) {
  std::vector<LegendEntry> legend;
  std::set<std::pair<VariantKind, std::string>> listed;
  bool any_degenerate = false;
  for (const VariantFigures* contender : contenders) {
    const VariantKind kind = contender->first().kind;
    const VariantLook look = LookOf(contender->first(), results);
    any_degenerate |= contender->degenerate();
    if (!listed.emplace(kind, look.FullLabel()).second) continue;
    legend.push_back({.label = look.FullLabel(),
                      .colour = look.colour,
                      .line = lined.contains(kind),
                      .marker = look.marker});
  }
  if (any_degenerate) {
    legend.push_back({.label = "Hollow: degenerate",
                      .colour = std::string(kMutedColour),
                      .marker = MarkerShape::kCircle,
                      .hollow = true});
  }
  return legend;
}

void AddEstimate(ValueRange& range, const Estimate& estimate) {
  range.Add(estimate.value);
  if (!estimate.interval) return;
  range.Add(estimate.interval->low);
  range.Add(estimate.interval->high);
}

void DrawEstimate(Svg& svg, const PlotArea& area, double x, const Estimate& estimate,
                  const MarkerStyle& marker, const std::string& title) {
  svg.BeginGroup("estimate", title);
  if (estimate.interval) {
    const SvgPoint low = area.At(x, estimate.interval->low);
    const SvgPoint high = area.At(x, estimate.interval->high);
    const ShapeStyle pen{.stroke = marker.colour, .stroke_width = 1.2};
    svg.Line(low, {high.x, std::max(high.y, area.box.top)}, pen);
    for (const SvgPoint& end : {low, high}) {
      if (end.y < area.box.top) continue;
      svg.Line({end.x - kCapReach, end.y}, {end.x + kCapReach, end.y}, pen);
    }
  }
  DrawMarker(svg, area.At(x, estimate.value), marker);
  svg.EndGroup();
}

std::string ContenderCsvHeader(const std::vector<Json>& further) {
  return JoinedRow({"contender", "method", "ratio", "degenerate"}, further);
}

std::string ContenderCsvRow(const VariantFigures& contender, const std::vector<Json>& further) {
  const VariantResult& variant = contender.first();
  return JoinedRow({contender.name, variant.method.empty() ? Json() : Json(variant.method),
                    OrNull(variant.ratio), contender.degenerate()},
                   further);
}

std::string ContenderCsvRow(const VariantFigures& contender, std::vector<Json> further,
                            const Estimate& estimate) {
  return ContenderCsvRow(contender, WithEstimate(std::move(further), estimate));
}

}  // namespace winnow
