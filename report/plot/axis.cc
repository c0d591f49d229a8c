#include "report/plot/axis.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "report/plot/palette.h"
#include "report/plot/text_layout.h"

namespace winnow {
namespace {

constexpr double kNarrowestSpan = 0.04;  // decades, so that equal values have an axis too
constexpr double kAxisMargin = 0.04;     // of the span
constexpr double kLabelSize = 12;
constexpr double kLabelOffset = 8;  // from the plot to the labels on its left
constexpr ShapeStyle kTickMark{.stroke = kInkColour, .stroke_width = 0.8};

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

AxisTick LinearTick(double value, double step, double largest) {
  AxisTick tick{.at = value, .label = "0"};
  if (largest >= 1e6 || largest < 1e-3) {
    if (value == 0) return tick;
    const int decade = static_cast<int>(std::floor(std::log10(std::abs(value)) + 1e-9));
    Label(tick, std::round(std::abs(value) / std::pow(10, decade) * 1e5) / 1e5, decade, true);
  } else {
    const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(step) - 1e-9)));
    tick.label = absl::StrFormat("%.*f", decimals, std::abs(value));
  }
  if (value < 0) tick.label.insert(0, "−");
  return tick;
}

double LabelWidth(const AxisTick& tick) {
  return TextWidth(tick.label, kLabelSize) + TextWidth(tick.superscript, 0.75 * kLabelSize);
}

double WidestLabel(const PlotAxis& axis) {
  double widest = 0;
  for (const AxisTick& tick : axis.ticks) widest = std::max(widest, LabelWidth(tick));
  return widest;
}

// The ticks whose labels are printed: every nth, for the least n that keeps them `room` pixels
// apart. The shortest label is among them, so that 2, 3, 4 are kept rather than 1.5, 2.5, 3.5.
std::set<const AxisTick*> PrintedTicks(const PlotAxis& axis, const AxisScale& scale, double room) {
  std::vector<const AxisTick*> labelled;
  size_t shortest = 0;
  for (const AxisTick& tick : axis.ticks) {
    if (tick.label.empty()) continue;
    labelled.push_back(&tick);
    if (tick.label.size() < labelled[shortest]->label.size()) shortest = labelled.size() - 1;
  }
  const auto touch = [&](size_t stride) {
    for (size_t i = shortest % stride + stride; i < labelled.size(); i += stride) {
      const double gap = scale.Pixel(labelled[i]->at) - scale.Pixel(labelled[i - stride]->at);
      if (std::abs(gap) < room) return true;
    }
    return false;
  };
  size_t stride = 1;
  while (touch(stride)) ++stride;
  std::set<const AxisTick*> printed;
  for (size_t i = shortest % stride; i < labelled.size(); i += stride) printed.insert(labelled[i]);
  return printed;
}

ShapeStyle GridStyle(const PlotAxis& axis) {
  return {.stroke = axis.logarithmic ? kGridColour : kFaintColour,
          .stroke_width = 0.8,
          .dashed = axis.logarithmic};
}

double TickLength(const AxisTick& tick) { return tick.label.empty() ? 2.5 : 5; }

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

  const double margin = kAxisMargin * (high - low);
  PlotAxis axis{.low = low - margin, .high = high + margin, .logarithmic = true};
  if (axis.high - axis.low < 0.95) {
    AddEvenTicks(axis);
  } else {
    AddDecadeTicks(axis);
  }
  return axis;
}

PlotAxis LinearAxis(double least, double most, const LinearAxisOptions& options) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  double low = options.from_zero ? 0 : least;
  double high = most;
  if (options.whole) {
    low = std::floor(low);
    high = std::max(std::ceil(high), low + 1);
  }
  // Values that are equal, or nearly, get some room on both sides.
  const double size = std::max(std::abs(low), std::abs(high));
  if (high - low <= 1e-3 * size || size < 1e-300) {
    const double room = size < 1e-300 ? 1 : 0.05 * size;
    if (!options.from_zero) low -= room;
    high += room;
  }
  const double margin = std::min(kAxisMargin * (high - low), kLargest);
  PlotAxis axis{.low = options.from_zero ? 0 : std::max(low - margin, -kLargest),
                .high = std::min(high + margin, kLargest)};

  double step = RoundStep(std::max(axis.high / 100 - axis.low / 100, options.whole ? 1.0 : 0.0));
  while (std::floor(axis.high / step) - std::ceil(axis.low / step) >= options.max_labels) {
    step = RoundStep(1.5 * step);
  }
  const double largest = std::max(std::abs(axis.low), std::abs(axis.high));
  for (int i = static_cast<int>(std::ceil(axis.low / step)); i <= axis.high / step; ++i) {
    axis.ticks.push_back(LinearTick(i * step, step, largest));
    axis.ticks.back().grid = options.grid;
  }
  return axis;
}

PlotAxis CategoryAxis(const std::vector<std::string>& labels) {
  PlotAxis axis{.low = -0.5, .high = static_cast<double>(labels.size()) - 0.5};
  for (const std::string& label : labels) {
    axis.ticks.push_back({.at = static_cast<double>(axis.ticks.size()), .label = label});
  }
  return axis;
}

void DrawVerticalAxis(Svg& svg, const PlotAxis& axis, const SvgBox& plot, bool labelled) {
  const AxisScale scale = axis.Vertical(plot);
  const std::set<const AxisTick*> printed = PrintedTicks(axis, scale, kLabelSize + 3);
  svg.BeginGroup("axis");
  for (const AxisTick& tick : axis.ticks) {
    const double y = scale.Pixel(tick.at);
    if (tick.grid) svg.Line({plot.left, y}, {plot.right, y}, GridStyle(axis));
    svg.Line({plot.left - TickLength(tick), y}, {plot.left, y}, kTickMark);
    if (labelled && printed.contains(&tick)) {
      svg.Text({plot.left - kLabelOffset, y + 4}, tick.label,
               {.size = kLabelSize, .anchor = TextAnchor::kEnd}, tick.superscript);
    }
  }
  svg.EndGroup();
}

void DrawHorizontalAxis(Svg& svg, const PlotAxis& axis, const SvgBox& plot, bool labelled) {
  const AxisScale scale = axis.Horizontal(plot);
  const std::set<const AxisTick*> printed = PrintedTicks(axis, scale, WidestLabel(axis) + 6);
  svg.BeginGroup("x-axis");
  for (const AxisTick& tick : axis.ticks) {
    const double x = scale.Pixel(tick.at);
    if (tick.grid) svg.Line({x, plot.top}, {x, plot.bottom}, GridStyle(axis));
    svg.Line({x, plot.bottom}, {x, plot.bottom + TickLength(tick)}, kTickMark);
    if (labelled && printed.contains(&tick)) {
      svg.Text({x, plot.bottom + 18}, tick.label, {.size = kLabelSize}, tick.superscript);
    }
  }
  svg.EndGroup();
}

double VerticalAxisWidth(const PlotAxis& axis) { return kLabelOffset + WidestLabel(axis); }

}  // namespace winnow
