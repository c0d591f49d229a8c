#include "report/axis.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>

#include "report/palette.h"

namespace winnow {
namespace {

constexpr double kNarrowestSpan = 0.04;  // decades, so that equal values have an axis too
constexpr double kMargin = 0.04;         // of the span

// The least of 1, 2, 5, 10, 20 and so on, or their tenths and hundredths, that reaches `least`.
double RoundStep(double least) {
  const double unit = std::pow(10, std::floor(std::log10(least)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * unit >= least) return multiple * unit;
  }
  return 10 * unit;
}

// Labels the tick at `mantissa` times ten to the `decade`.
void Label(AxisTick& tick, double mantissa, int decade, bool as_power) {
  if (as_power) {
    tick.label = mantissa == 1 ? "10" : absl::StrCat(mantissa, "×10");
    tick.superscript = absl::StrCat(decade);
  } else {
    tick.label = absl::StrCat(mantissa * std::pow(10, decade));
  }
}

bool NeedsPowers(const PlotAxis& axis) { return axis.low < -3 || axis.high > 4; }

// Evenly spaced values, for an axis too short to hold several of 1, 2, 5, 10.
void AddEvenTicks(PlotAxis& axis) {
  const int decade = static_cast<int>(std::floor(axis.high));
  const double low = std::pow(10, axis.low - decade);
  const double high = std::pow(10, axis.high - decade);
  const double step = RoundStep((high - low) / 11);
  for (int i = static_cast<int>(std::ceil(low / step)); i * step <= high; ++i) {
    const double mantissa = std::round(i * step * 1e6) / 1e6;
    AxisTick tick{.at = decade + std::log10(mantissa), .grid = mantissa == 1};
    const bool below = mantissa < 1;
    Label(tick, below ? mantissa * 10 : mantissa, below ? decade - 1 : decade, NeedsPowers(axis));
    axis.ticks.push_back(tick);
  }
}

// The decades, and as many of their multiples as there is room for.
void AddDecadeTicks(PlotAxis& axis) {
  const double span = axis.high - axis.low;
  const int stride = static_cast<int>(RoundStep(std::max(1.0, span / 11)));
  const int last_multiple = span <= 6 ? 9 : 1;
  const bool label_multiples = span <= 2.5;
  for (int decade = static_cast<int>(std::floor(axis.low)); decade <= axis.high; ++decade) {
    if (span > 24 && decade % stride != 0) continue;
    for (int multiple = 1; multiple <= last_multiple; ++multiple) {
      AxisTick tick{.at = decade + std::log10(multiple), .grid = multiple == 1};
      if (tick.at < axis.low || tick.at > axis.high) continue;
      if (multiple == 1 ? decade % stride == 0
                        : label_multiples && (multiple == 2 || multiple == 5)) {
        Label(tick, multiple, decade, !label_multiples || NeedsPowers(axis));
      }
      axis.ticks.push_back(tick);
    }
  }
}

}  // namespace

PlotAxis LogarithmicAxis(double least, double most) {
  double low = std::log10(least);
  double high = std::log10(most);
  if (high - low < kNarrowestSpan) {
    low = std::max(std::floor(low), (low + high - kNarrowestSpan) / 2);
    high = low + kNarrowestSpan;
  }

  // A decade that is just out of range is a reference worth its room.
  const double reach = 0.15 * (high - low);
  if (low - std::floor(low) < reach && reach < 1) low = std::floor(low);
  if (std::ceil(high) - high < reach / 2 && reach < 1) high = std::ceil(high);

  const double margin = kMargin * (high - low);
  PlotAxis axis{.low = low - margin, .high = high + margin};
  if (axis.high - axis.low < 0.95) {
    AddEvenTicks(axis);
  } else {
    AddDecadeTicks(axis);
  }
  return axis;
}

void DrawVerticalAxis(Svg& svg, const PlotAxis& axis, const SvgBox& plot, bool labelled) {
  const AxisScale scale = axis.Vertical(plot);
  svg.BeginGroup("axis");
  for (const AxisTick& tick : axis.ticks) {
    const double y = scale.Pixel(tick.at);
    if (tick.grid) {
      svg.Line({plot.left, y}, {plot.right, y},
               {.stroke = kGridColour, .stroke_width = 0.8, .dashed = true});
    }
    svg.Line({plot.left - (tick.label.empty() ? 2.5 : 5), y}, {plot.left, y},
             {.stroke = kInkColour, .stroke_width = 0.8});
    if (labelled && !tick.label.empty()) {
      svg.Text({plot.left - 8, y + 4}, tick.label, {.size = 12, .anchor = TextAnchor::kEnd},
               tick.superscript);
    }
  }
  svg.EndGroup();
}

}  // namespace winnow
