#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "report/analysis/expert_rows.h"
#include "report/figures/figures.h"
#include "report/plot/palette.h"
#include "report/plot/plot_grid.h"
#include "report/results/csv.h"

namespace winnow {
namespace {

// Viridis in steps of half an octave, from a quarter of the layer's median to four times it.
constexpr std::array<std::string_view, 9> kRamp = {"#440154", "#472d7b", "#3b528b",
                                                   "#2c728e", "#21908c", "#27ad81",
                                                   "#5dc863", "#aadc32", "#fde725"};
constexpr std::array<std::string_view, kRamp.size()> kRampLabels = {"≤¼", "",  "½", "",  "1",
                                                                    "",   "2", "",  "≥4"};
constexpr size_t kFirstLightStep = 5;
constexpr size_t kUnknownStep = kRamp.size();  // of an expert without a saliency
constexpr std::string_view kUnknownColour = "#c4c4c4";

constexpr double kWidestMapRow = 1024;  // pixels
constexpr double kNumberedWidth = 16;   // a cell this wide shows its expert's number

size_t StepOf(const LayerSaliency& layer, int expert) {
  if (layer.relative.empty() || std::isnan(layer.relative[expert])) return kUnknownStep;
  const double step = 4 + 2 * std::log2(std::clamp(layer.relative[expert], 0.25, 4.0));
  return static_cast<size_t>(std::lround(step));
}

// Whole pixels keep the paths short and the cells sharp.
struct CellSize {
  double width = 0;
  double pitch = 0;  // from one row to the next

  bool numbered() const { return width >= kNumberedWidth; }
  double height() const { return pitch - 4; }
  double strip() const { return 2; }  // what a dropped expert keeps of its colour
};

CellSize CellSizeFor(int experts) {
  const double width = std::min(std::max(std::floor(kWidestMapRow / experts), 1.0),
                                std::max(kNumberedWidth, std::floor(256.0 / experts)));
  return {width, width >= kNumberedWidth ? 16.0 : 10.0};
}

// Collects a panel's cells into a few paths. A run of equal cells is one thick line.
class MapPainter {
 public:
  MapPainter(Svg& svg, const CellSize& size) : svg_(svg), size_(size) {}

  void AddRow(SvgPoint left, const LayerSaliency& layer, const std::vector<ExpertCell>& row) {
    const auto x = [&](size_t place) { return left.x + size_.width * static_cast<double>(place); };
    const double bottom = left.y + size_.height() / 2;
    for (size_t begin = 0, end = 0; begin < row.size(); begin = end) {
      const size_t step = StepOf(layer, row[begin].expert);
      const bool dropped = row[begin].dropped();
      while (end < row.size() && StepOf(layer, row[end].expert) == step &&
             row[end].dropped() == dropped)
        ++end;
      (dropped ? dropped_ : kept_)[step].AddHorizontalLine(
          {x(begin), dropped ? bottom - size_.strip() / 2 : left.y}, x(end) - x(begin));
    }
    for (size_t begin = 0, end = 0; begin < row.size(); begin = end) {
      while (end < row.size() && row[end].group == row[begin].group) ++end;
      if (row[begin].dropped() || end - begin < 2) continue;
      frames_.AddRectangle(
          {x(begin) + 2.5, bottom - size_.height() - 0.5, x(end) - 0.5, bottom + 0.5});
      gaps_.AddHorizontalLine({x(begin), left.y}, 2);
    }
    if (!size_.numbered()) return;
    Numbers& numbers = numbers_.emplace_back(Numbers{.y = left.y + 2.5});
    for (size_t place = 0; place < row.size(); ++place) {
      const bool on_dark =
          !row[place].dropped() && StepOf(layer, row[place].expert) < kFirstLightStep;
      (on_dark ? numbers.white : numbers.black)
          .push_back({x(place) + size_.width / 2 + 0.5, std::to_string(row[place].expert)});
    }
  }

  void Finish() {
    DrawCells("kept", kept_, size_.height());
    DrawCells("dropped", dropped_, size_.strip());
    svg_.BeginGroup("merged");
    svg_.Path(gaps_, {.stroke = "#ffffff", .stroke_width = size_.pitch - 2});
    svg_.Path(frames_, {.stroke = "#000000", .stroke_width = 1});
    svg_.EndGroup();
    svg_.BeginGroup("numbers");
    for (const Numbers& numbers : numbers_) {
      svg_.TextRow(numbers.y, numbers.white, {.size = 8, .colour = "#ffffff"});
      svg_.TextRow(numbers.y, numbers.black, {.size = 8, .colour = kInkColour});
    }
    svg_.EndGroup();
  }

 private:
  using PathPerStep = std::array<SvgPath, kUnknownStep + 1>;

  struct Numbers {
    double y = 0;
    std::vector<TextSpan> white;
    std::vector<TextSpan> black;
  };

  void DrawCells(std::string_view kind, const PathPerStep& paths, double height) {
    svg_.BeginGroup(kind);
    for (size_t step = 0; step < paths.size(); ++step) {
      svg_.Path(paths[step], {.stroke = step == kUnknownStep ? kUnknownColour : kRamp[step],
                              .stroke_width = height});
    }
    svg_.EndGroup();
  }

  Svg& svg_;
  const CellSize size_;
  PathPerStep kept_;
  PathPerStep dropped_;
  SvgPath gaps_;  // one before each frame
  SvgPath frames_;
  std::vector<Numbers> numbers_;
};

using Layers = std::vector<LayerSaliency>;
using Variants = std::vector<const VariantResult*>;

std::string MapCsv(const Results& results, const Layers& layers, const Variants& planned) {
  std::vector<Json> header = {"layer", "expert", "saliency", "relative_saliency"};
  for (const VariantResult* variant : planned) header.emplace_back("group:" + variant->name);
  std::string csv = CsvRow(header);
  for (const LayerSaliency& layer : layers) {
    std::vector<std::vector<int>> groups;
    for (const VariantResult* variant : planned) {
      groups.push_back(GroupOfEach(*variant, layer.layer, results.experts));
    }
    for (int expert = 0; expert < results.experts; ++expert) {
      std::vector<Json> row = {layer.layer, expert, nullptr, nullptr};
      if (!layer.relative.empty()) {
        row[2] = results.saliency.at(layer.layer)[expert];
        row[3] = layer.relative[expert];
      }
      for (const std::vector<int>& group : groups) {
        row.push_back(group[expert] == kDropped ? Json() : Json(group[expert]));
      }
      csv += CsvRow(row);
    }
  }
  return csv;
}

// The first layer is at the top.
PlotAxis LayerAxis(const Layers& layers) {
  std::vector<std::string> labels;
  for (const LayerSaliency& layer : layers) labels.push_back(std::to_string(layer.layer));
  PlotAxis axis = CategoryAxis(labels);
  std::swap(axis.low, axis.high);
  return axis;
}

// It counts cells, and so has its ticks between them.
PlotAxis CountAxis(int experts) {
  PlotAxis axis{.high = static_cast<double>(experts)};
  const int parts = experts % 8 == 0 ? 8 : experts % 4 == 0 ? 4 : experts % 2 == 0 ? 2 : 1;
  for (int count = 0; count <= experts; count += experts / parts) {
    axis.ticks.push_back({.at = static_cast<double>(count), .label = std::to_string(count)});
  }
  return axis;
}

std::string MapNote(bool has_saliency, bool has_plans, const CellSize& size) {
  std::string note =
      has_saliency ? "Colour is the original's REAP saliency relative to its layer, since saliency "
                     "grows with depth. Each row is sorted by it."
                   : "The run has no saliency, so the experts are grey.";
  if (size.numbered()) note += " A cell holds its expert's number.";
  if (has_plans) {
    note +=
        " A dropped expert is white, with a thin strip of its colour. Experts that were merged "
        "into one stand together in a black frame, after those that were not.";
  }
  return note;
}

}  // namespace

Figures ExpertMapFigures(const Analysis& analysis) {
  const Results& results = analysis.results;
  const Layers layers = SaliencyByLayer(results);
  if (layers.empty() || results.experts < 1) return {};
  Variants planned;
  for (const VariantResult& variant : results.variants) {
    if (!variant.groups.empty()) planned.push_back(&variant);
  }

  const bool has_saliency = !results.saliency.empty();
  const CellSize size = CellSizeFor(results.experts);
  PlotGrid grid{.panel_width = size.width * results.experts,
                .panel_height = size.pitch * static_cast<double>(layers.size()),
                .fixed_size = true,
                .notes = {MapNote(has_saliency, !planned.empty(), size)},
                .description = "Saliency by layer and expert, with what was dropped or merged."};
  grid.max_columns = std::max<size_t>(1, static_cast<size_t>(kWidestMapRow / grid.panel_width));
  if (has_saliency) {
    grid.colour_bar.title = "Saliency over the layer's median";
    for (size_t step = 0; step < kRamp.size(); ++step) {
      grid.colour_bar.steps.push_back({std::string(kRamp[step]), std::string(kRampLabels[step])});
    }
  }
  for (const VariantResult* variant :
       planned.empty() ? Variants{&results.variants.front()} : planned) {
    if (!IsFirstSeed(*variant, results)) continue;
    const auto draw = [&, variant](Svg& svg, const PlotArea& area) {
      MapPainter painter(svg, size);
      double place = 0;
      for (const LayerSaliency& layer : layers) {
        painter.AddRow(area.At(0, place++), layer,
                       OrderedRow(layer, GroupOfEach(*variant, layer.layer, results.experts)));
      }
      painter.Finish();
    };
    grid.panels.push_back({.title = TitleOf(*variant, results),
                           .x = CountAxis(results.experts),
                           .y = LayerAxis(layers),
                           .x_title = has_saliency ? "Experts, the most salient first" : "Experts",
                           .y_title = "Layer",
                           .draw = draw});
  }
  return {{.name = "expert-map",
           .drawing = DrawPlotGrid(grid),
           .csv = MapCsv(results, layers, planned)}};
}

}  // namespace winnow
