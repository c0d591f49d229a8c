#pragma once

#include <string>
#include <vector>

#include "report/svg.h"

namespace winnow {

// Maps an interval of numbers linearly onto one of pixels.
struct AxisScale {
  double low = 0;
  double high = 1;
  double low_pixel = 0;
  double high_pixel = 1;

  double Pixel(double at) const {
    return low_pixel + (at - low) / (high - low) * (high_pixel - low_pixel);
  }
};

struct AxisTick {
  double at = 0;
  std::string label;        // a minor tick has none
  std::string superscript;  // after the label
  bool grid = false;        // a dashed line crosses the plot
};

// The range and ticks of an axis. On a logarithmic one, every position is a value's log10.
struct PlotAxis {
  double low = 0;
  double high = 1;
  std::vector<AxisTick> ticks;  // ascending

  // With `low` at the bottom of `plot` and `high` at its top.
  AxisScale Vertical(const SvgBox& plot) const { return {low, high, plot.bottom, plot.top}; }
};

// An axis for positive, finite values from `least` to `most`, which may be equal, with a margin. It
// has from 2 to 12 labels, and a grid line at each decade (past 24 decades, at each label).
PlotAxis LogarithmicAxis(double least, double most);

// Draws the grid across `plot` and the ticks on its left, with their labels if `labelled`.
void DrawVerticalAxis(Svg& svg, const PlotAxis& axis, const SvgBox& plot, bool labelled);

}  // namespace winnow
