// How the figures mark a contender and its estimates, and what they say about that.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "io/json.h"
#include "report/analysis/analysis.h"
#include "report/plot/plot_grid.h"

namespace winnow {

// Returns the contenders for which `wanted` is true, in the order of the run.
VariantList ContendersWhere(const Analysis& analysis,
                            const std::function<bool(const VariantFigures&)>& wanted);

// Returns a marker in the colour and shape of the contender's method, hollow if it is degenerate.
MarkerStyle MarkerOf(const VariantFigures& contender, const Results& results);

// Returns a legend entry for each method and each other model, with a line for the kinds in
// `lined`. A last entry explains hollow markers, if there are any.
std::vector<LegendEntry> ContenderLegend(const VariantList& contenders, const Results& results,
                                         const std::set<VariantKind>& lined);

// Widens `range` to hold the estimate and its interval.
void AddEstimate(ValueRange& range, const Estimate& estimate);

// Draws the interval's bar and then the marker at `x`, as an SVG group of class "estimate" with
// `title` as its tooltip. A bar that passes the top of the area ends there, without a cap.
void DrawEstimate(Svg& svg, const PlotArea& area, double x, const Estimate& estimate,
                  const MarkerStyle& marker, const std::string& title);

// Returns a CSV header of the columns contender, method, ratio and degenerate, and then `further`.
std::string ContenderCsvHeader(const std::vector<Json>& further);
// Returns a CSV row of the contender's name, method, ratio and degeneracy, and then `further`.
std::string ContenderCsvRow(const VariantFigures& contender, const std::vector<Json>& further);
// Returns a contender's CSV row that ends with `further` and the estimate's value, low and high.
std::string ContenderCsvRow(const VariantFigures& contender, std::vector<Json> further,
                            const Estimate& estimate);

}  // namespace winnow
