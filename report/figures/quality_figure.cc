#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "report/figures/contender_marks.h"
#include "report/figures/figures.h"
#include "report/figures/source_figures.h"
#include "report/plot/palette.h"

namespace winnow {
namespace {

// In pixels.
constexpr double kSamePlace = 2;
constexpr double kGap = 4;
constexpr double kWidestCluster = 14;

struct Measure {
  Metric metric;
  std::string_view title;
  std::string_view y_title;
  double scale;  // from the metric's unit to the axis's
};

constexpr std::array<Measure, 5> kMeasures = {{
    {Metric::kKl, "KL divergence", "KL from the original (nats)", 1},
    {Metric::kCrossPerplexity, "Cross perplexity", "Median cross perplexity", 1},
    {Metric::kAccuracy, "Accuracy", "Accuracy (%)", 100},
    {Metric::kTaskAccuracy, "Task accuracy", "Accuracy (%)", 100},
    {Metric::kMeanScore, "Score", "Mean score", 1},
}};

struct SizeUnit {
  double bytes;
  std::string name;
};

SizeUnit UnitFor(double largest) {
  SizeUnit unit{1, "bytes"};
  for (const char* name : {"kB", "MB", "GB", "TB"}) {
    if (largest >= 1000 * unit.bytes) unit = {1000 * unit.bytes, name};
  }
  return unit;
}

double BytesOf(const VariantFigures& contender) {
  return static_cast<double>(contender.first().bytes.value_or(0));
}

// In the axes' units.
struct Point {
  const VariantFigures* contender;
  double size;
  Estimate estimate;
};

Estimate Scaled(Estimate estimate, double scale) {
  estimate.value *= scale;
  if (estimate.interval) {
    estimate.interval = {estimate.interval->low * scale, estimate.interval->high * scale};
  }
  return estimate;
}

// Moves points of nearly one size a few pixels apart, since their bars would hide each other.
void SetApart(std::vector<Point>& points, const PlotArea& area) {
  const double pixel = (area.x.high - area.x.low) / (area.box.right - area.box.left);
  std::map<double, std::vector<Point*>> clusters;  // by the size of the first
  for (Point& point : points) {
    const auto near = clusters.lower_bound(point.size - kSamePlace * pixel);
    const bool joins = near != clusters.end() && near->first <= point.size + kSamePlace * pixel;
    clusters[joins ? near->first : point.size].push_back(&point);
  }
  for (const auto& [size, members] : clusters) {
    if (members.size() < 2) continue;
    const auto gaps = static_cast<double>(members.size() - 1);
    const double gap = std::min(kGap, kWidestCluster / gaps) * pixel;
    double place = -gaps / 2;
    for (Point* point : members) point->size = size + gap * place++;
  }
}

void DrawPoints(Svg& svg, const PlotArea& area, std::vector<Point> points, const Results& results) {
  SetApart(points, area);
  // From the highest ratio down, so that the original, which has none, is drawn on top.
  std::stable_sort(points.begin(), points.end(), [](const Point& a, const Point& b) {
    return a.contender->first().ratio > b.contender->first().ratio;
  });
  std::map<std::string, std::vector<const Point*>> by_method;
  const Point* original = nullptr;
  for (const Point& point : points) {
    const VariantResult& variant = point.contender->first();
    if (variant.kind == VariantKind::kOriginal) original = &point;
    if (variant.kind == VariantKind::kCompressed) by_method[variant.method].push_back(&point);
  }
  for (auto& [method, members] : by_method) {
    const std::string colour = LookOf(members.front()->contender->first(), results).colour;
    if (original != nullptr) members.push_back(original);
    std::vector<SvgPoint> line;
    for (const Point* point : members) line.push_back(area.At(point->size, point->estimate.value));
    svg.BeginGroup("method", method);
    svg.Polyline(line, {.stroke = colour, .stroke_width = 1.6});
    svg.EndGroup();
  }
  for (const Point& point : points) {
    DrawEstimate(svg, area, point.size, point.estimate, MarkerOf(*point.contender, results),
                 point.contender->name);
  }
}

PlotAxis QualityAxis(const Metric& metric, const std::vector<Point>& points) {
  ValueRange range;
  for (const Point& point : points) AddEstimate(range, point.estimate);
  if (metric == Metric::kCrossPerplexity) {
    // Where nearly half of the answers are empty, an interval reaches into the millions.
    ValueRange medians;
    for (const Point& point : points) medians.Add(point.estimate.value);
    return LogarithmicAxis(range.least, std::min(range.most, 10 * medians.most));
  }
  // Equal values get room on both sides, which for a KL of 0 would be below 0.
  const bool all_zero = range.least == 0 && range.most == 0;
  PlotAxis axis = LinearAxis(range.least, all_zero ? 1 : range.most, {.grid = true});
  if (metric.notation == Notation::kPercent)
    std::erase_if(axis.ticks, [](const AxisTick& tick) { return tick.at < 0 || tick.at > 100; });
  return axis;
}

std::vector<std::string> Notes(const Analysis& analysis, const VariantList& shown) {
  std::vector<std::string> notes = {
      "A line follows one method from the original over its ratios. Bars are 95% bootstrap "
      "intervals. The size counts each distinct expert once, and points of one size are set "
      "slightly apart."};
  if (HasSeveralSeeds(shown)) notes.front() += " A point pools its seeds.";
  std::string unsized;
  for (const VariantFigures& contender : analysis.contenders) {
    if (!contender.first().bytes) unsized += (unsized.empty() ? "" : ", ") + contender.name;
  }
  if (!unsized.empty()) notes.push_back("Not shown, for want of a size: " + unsized + ".");
  return notes;
}

}  // namespace

Figures QualityFigures(const Analysis& analysis) {
  const Results& results = analysis.results;
  const VariantList sized = ContendersWhere(analysis, [](const VariantFigures& contender) {
    return contender.first().bytes.has_value();
  });
  if (sized.size() < 2) return {};
  ValueRange bytes;
  for (const VariantFigures* contender : sized) bytes.Add(BytesOf(*contender));
  const SizeUnit unit = UnitFor(bytes.most);
  const double room = 0.03 * (bytes.most - bytes.least);  // for points that are set apart
  const PlotAxis sizes =
      LinearAxis((bytes.least - room) / unit.bytes, (bytes.most + room) / unit.bytes);

  PlotGrid grid{.panel_width = 290, .panel_height = 240, .description = "Quality against size."};
  std::string csv = ContenderCsvHeader({"bytes", "metric", "source", "value", "low", "high"});
  VariantList shown;
  for (const Measure& measure : kMeasures) {
    const Metric& metric = measure.metric;
    for (const SourceResult& source : results.sources) {
      if (source.kind != metric.kind) continue;
      std::vector<Point> points;
      std::string rows;
      for (const VariantFigures* contender : sized) {
        const std::optional<Estimate> estimate = contender->Get(measure.metric, source.name);
        if (!estimate) continue;
        points.push_back(
            {contender, BytesOf(*contender) / unit.bytes, Scaled(*estimate, measure.scale)});
        rows += ContenderCsvRow(
            *contender, {OrNull(contender->first().bytes), metric.key, source.name}, *estimate);
      }
      if (points.size() < 2) continue;
      csv += rows;
      for (const Point& point : points) shown.push_back(point.contender);
      grid.panels.push_back(
          {.title = std::string(measure.title) +
                    (HasSeveralSources(results, source.kind) || source.kind == SourceKind::kTasks
                         ? ": " + source.name
                         : ""),
           .x = sizes,
           .y = QualityAxis(measure.metric, points),
           .x_title = "Size of the weights (" + unit.name + ")",
           .y_title = std::string(measure.y_title),
           .draw = [points, &results](Svg& svg, const PlotArea& area) {
             DrawPoints(svg, area, points, results);
           }});
    }
  }
  if (grid.panels.empty()) return {};
  grid.lettered = grid.panels.size() > 1;
  grid.legend = ContenderLegend(shown, results, {VariantKind::kCompressed});
  grid.notes = Notes(analysis, shown);
  return {{.name = "quality", .drawing = DrawPlotGrid(grid), .csv = std::move(csv)}};
}

}  // namespace winnow
