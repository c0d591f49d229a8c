// A figure made of panels in rows, with a legend and notes under them.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "report/plot/axis.h"
#include "report/plot/figure.h"
#include "report/plot/legend.h"
#include "report/plot/svg.h"

namespace winnow {

// Where a panel's data go.
struct PlotArea {
  SvgBox box;
  const PlotAxis& x;
  const PlotAxis& y;

  // X() and Y() return the pixel coordinate of a data value. They take the logarithm themselves on
  // a logarithmic axis.
  double X(double value) const;
  double Y(double value) const;
  SvgPoint At(double x_value, double y_value) const { return {X(x_value), Y(y_value)}; }
};

// One panel of a PlotGrid. Its titles may be any text: they are wrapped, and cut if very long.
struct PlotPanel {
  std::string title;
  PlotAxis x;
  PlotAxis y;
  std::string x_title;
  std::string y_title;
  // Draws the data, over the grid and under the frame. Nothing is clipped.
  std::function<void(Svg&, const PlotArea&)> draw;
  bool starts_row = false;  // even if the row before has room
  double height_share = 1;  // of the grid's panel height
  // The index of the panel under which it stays on a paper's page. It is otherwise alone there.
  std::optional<size_t> under;
};

// The contents and layout of a figure. A panel whose y axis and y title equal those of its left
// neighbour does not repeat the labels and the title.
struct PlotGrid {
  std::vector<PlotPanel> panels;  // at least one
  size_t max_columns = 3;         // rows are evened out: four panels stand two and two
  double panel_width = 260;       // of the plot area, in pixels
  double panel_height = 200;
  bool fixed_size = false;  // the panels' drawing depends on that size, so a paper's page keeps it
  bool lettered = false;    // titles start with "(a) ", "(b) " and so on
  std::vector<LegendEntry> legend;
  ColourBar colour_bar;
  std::vector<std::string> notes;  // a paragraph each
  std::string description;         // for a screen reader
};

// Draws the figure. In its SVG documents each panel is a group of class "panel" that holds its
// title (in a group "title"), its axes (groups "axis" and "x-axis"), the data, and the frame (a
// <rect> in a group "frame"). The groups "legend" and "notes" follow.
Drawing DrawPlotGrid(const PlotGrid& grid);

// How many of `count` panels stand in each row but the last, when rows are evened out.
size_t PanelsPerRow(size_t count, size_t max_columns);

// Draws `notes` in small print, wrapped to `width` pixels. Returns the y of the last baseline.
double DrawNotes(Svg& svg, std::span<const std::string> notes, SvgPoint corner, double width);

}  // namespace winnow
