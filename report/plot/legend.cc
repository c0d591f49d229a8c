#include "report/plot/legend.h"

#include "report/plot/escape.h"
#include "report/plot/palette.h"
#include "report/plot/text_layout.h"

namespace winnow {
namespace {

constexpr TextStyle kLabel{.size = 12, .anchor = TextAnchor::kStart};
constexpr double kLegendLineHeight = 19;
constexpr double kSampleWidth = 24;
constexpr double kLabelStart = kSampleWidth + 6;
constexpr double kEntryGap = 18;
constexpr double kStepWidth = 24;

void DrawSample(Svg& svg, const LegendEntry& entry, SvgPoint left) {
  const double right = left.x + kSampleWidth;
  if (entry.patch_opacity > 0) {
    svg.Rectangle({left.x, left.y - 6, right, left.y + 6},
                  {.fill = entry.colour, .fill_opacity = entry.patch_opacity});
  }
  if (entry.line) {
    svg.Line(left, {right, left.y},
             {.stroke = entry.colour, .stroke_width = 1.8, .dashed = entry.dashed});
  }
  if (entry.marker) {
    DrawMarker(svg, {left.x + kSampleWidth / 2, left.y},
               {.shape = *entry.marker, .colour = entry.colour, .hollow = entry.hollow});
  }
}

}  // namespace

double DrawLegend(Svg& svg, std::span<const LegendEntry> entries, SvgPoint corner, double width) {
  if (entries.empty()) return corner.y;
  svg.BeginGroup("legend");
  SvgPoint at = corner;
  for (const LegendEntry& entry : entries) {
    const std::vector<std::string> lines =
        WrapLabel(PrintableText(entry.label), kLabel.size, width - kLabelStart, 1);
    const std::string label = lines.empty() ? "" : lines.front();
    const double entry_width = kLabelStart + TextWidth(label, kLabel.size);
    if (at.x > corner.x && at.x + entry_width > corner.x + width) {
      at = {corner.x, at.y + kLegendLineHeight};
    }
    DrawSample(svg, entry, {at.x, at.y + kLegendLineHeight / 2});
    svg.Text({at.x + kLabelStart, at.y + kLegendLineHeight / 2 + 4}, label, kLabel);
    at.x += entry_width + kEntryGap;
  }
  svg.EndGroup();
  return at.y + kLegendLineHeight;
}

double DrawColourBar(Svg& svg, const ColourBar& bar, SvgPoint corner) {
  if (bar.steps.empty()) return corner.y;
  svg.BeginGroup("colour-bar");
  svg.Text({corner.x, corner.y + 14}, bar.title, kLabel);
  double x = corner.x + TextWidth(bar.title, kLabel.size) + 10;
  for (const ColourBar::Step& step : bar.steps) {
    svg.Rectangle({x, corner.y + 4, x + kStepWidth, corner.y + 16}, {.fill = step.colour});
    if (!step.label.empty()) {
      svg.Text({x + kStepWidth / 2, corner.y + 29}, step.label, {.size = 11, .colour = kInkColour});
    }
    x += kStepWidth;
  }
  svg.EndGroup();
  return corner.y + 35;
}

}  // namespace winnow
