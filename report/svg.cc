#include "report/svg.h"

#include <cmath>

#include <absl/strings/str_cat.h>

#include "report/escape.h"

namespace winnow {
namespace {

std::string Pixels(double value) { return absl::StrCat(std::round(value * 100) / 100); }

std::string Attribute(const char* name, std::string_view value) {
  return absl::StrCat(" ", name, "=\"", EscapeMarkup(value), "\"");
}

std::string Attribute(const char* name, double value) { return Attribute(name, Pixels(value)); }

std::string Attributes(const ShapeStyle& style) {
  std::string attributes = Attribute("fill", style.fill);
  if (style.stroke == "none") return attributes;
  return absl::StrCat(attributes, Attribute("stroke", style.stroke),
                      Attribute("stroke-width", style.stroke_width),
                      style.dashed ? Attribute("stroke-dasharray", "4 3") : "");
}

}  // namespace

void Svg::Line(SvgPoint from, SvgPoint to, const ShapeStyle& style) {
  absl::StrAppend(&body_, "<line", Attribute("x1", from.x), Attribute("y1", from.y),
                  Attribute("x2", to.x), Attribute("y2", to.y), Attributes(style), "/>\n");
}

void Svg::Rectangle(const SvgBox& box, const ShapeStyle& style) {
  absl::StrAppend(&body_, "<rect", Attribute("x", box.left), Attribute("y", box.top),
                  Attribute("width", box.right - box.left),
                  Attribute("height", box.bottom - box.top), Attributes(style), "/>\n");
}

void Svg::Polygon(std::span<const SvgPoint> corners, const ShapeStyle& style) {
  std::string points;
  for (const SvgPoint& corner : corners) {
    absl::StrAppend(&points, points.empty() ? "" : " ", Pixels(corner.x), ",", Pixels(corner.y));
  }
  absl::StrAppend(&body_, "<polygon", Attribute("points", points), Attributes(style), "/>\n");
}

void Svg::Text(SvgPoint at, std::string_view text, const TextStyle& style,
               std::string_view superscript) {
  absl::StrAppend(&body_, "<text", Attribute("x", at.x), Attribute("y", at.y),
                  Attribute("font-size", style.size), Attribute("fill", style.colour));
  if (style.anchor != TextAnchor::kStart) {
    body_ += Attribute("text-anchor", style.anchor == TextAnchor::kEnd ? "end" : "middle");
  }
  if (style.bold) body_ += Attribute("font-weight", "bold");
  if (style.vertical) {
    body_ +=
        Attribute("transform", absl::StrCat("rotate(-90 ", Pixels(at.x), " ", Pixels(at.y), ")"));
  }
  absl::StrAppend(&body_, ">", EscapeMarkup(text));
  if (!superscript.empty()) {
    absl::StrAppend(&body_, "<tspan", Attribute("dy", -0.42 * style.size),
                    Attribute("font-size", 0.75 * style.size), ">", EscapeMarkup(superscript),
                    "</tspan>");
  }
  body_ += "</text>\n";
}

void Svg::BeginGroup(std::string_view kind, std::string_view title) {
  absl::StrAppend(&body_, "<g", Attribute("class", kind), ">\n");
  if (!title.empty()) absl::StrAppend(&body_, "<title>", EscapeMarkup(title), "</title>\n");
}

void Svg::EndGroup() { body_ += "</g>\n"; }

std::string Svg::Document(double width, double height, std::string_view description) const {
  const std::string size = Attribute("width", width) + Attribute("height", height);
  return absl::StrCat(
      "<svg", Attribute("xmlns", "http://www.w3.org/2000/svg"), size,
      Attribute("viewBox", absl::StrCat("0 0 ", Pixels(width), " ", Pixels(height))),
      Attribute("font-family", "Helvetica, Arial, sans-serif"),
      Attribute("stroke-linejoin", "round"), Attribute("role", "img"),
      Attribute("aria-label", description), ">\n<rect", size, Attribute("fill", "#ffffff"), "/>\n",
      body_, "</svg>\n");
}

}  // namespace winnow
