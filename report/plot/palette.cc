#include "report/plot/palette.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include <absl/strings/str_format.h>

#include "report/analysis/size_classes.h"

namespace winnow {
namespace {

struct Ink {
  uint32_t colour;
  MarkerShape marker;
};

struct PaperMethod {
  std::string_view method;
  std::string_view label;
  Ink ink;
};

constexpr std::array<PaperMethod, 3> kPaperMethods = {{
    {"reap", "REAP", {0x2b4590, MarkerShape::kCircle}},
    {"m-smoe", "M-SMoE", {0x44aa99, MarkerShape::kSquare}},
    {"hc-smoe", "HC-SMoE", {0x999933, MarkerShape::kTriangleUp}},
}};

constexpr Ink kOriginalInk = {0xb4b4b4, MarkerShape::kStar};

// For colour-blind readers: the rest of Paul Tol's "muted" scheme, which the teal and the olive
// come from, and then three of Okabe and Ito's.
constexpr std::array<uint32_t, 9> kFurtherColours = {
    0xcc6677, 0x88ccee, 0x882255, 0xddcc77, 0x117733, 0xaa4499, 0xe69f00, 0x0072b2, 0xd55e00};

constexpr std::array<MarkerShape, 7> kFurtherMarkers = {
    MarkerShape::kDiamond, MarkerShape::kTriangleDown, MarkerShape::kPlus,      MarkerShape::kCross,
    MarkerShape::kCircle,  MarkerShape::kSquare,       MarkerShape::kTriangleUp};

const PaperMethod* FindPaperMethod(std::string_view method) {
  for (const PaperMethod& known : kPaperMethods) {
    if (known.method == method) return &known;
  }
  return nullptr;
}

bool HasMethod(const VariantResult& variant) {
  return variant.kind == VariantKind::kCompressed && !variant.method.empty();
}

// Without its options.
std::string_view BareMethod(const VariantResult& variant) {
  return std::string_view(variant.method).substr(0, variant.method.find(':'));
}

// Variants with equal keys share a colour.
std::pair<bool, std::string_view> ColourKey(const VariantResult& variant) {
  return {HasMethod(variant), HasMethod(variant) ? variant.method : variant.name};
}

// The method with options that stands for a paper's method in this run.
std::string_view Representative(const PaperMethod& known, const Results& results) {
  std::string_view first;
  for (const VariantResult& variant : results.variants) {
    if (!HasMethod(variant) || BareMethod(variant) != known.method) continue;
    if (first.empty() || variant.method == known.method) first = variant.method;
  }
  return first;
}

// Empty for a variant that takes one of the further colours.
std::optional<Ink> FixedInk(const VariantResult& variant, const Results& results) {
  if (variant.kind == VariantKind::kOriginal) return kOriginalInk;
  const PaperMethod* known = HasMethod(variant) ? FindPaperMethod(BareMethod(variant)) : nullptr;
  if (known == nullptr || Representative(*known, results) != variant.method) return std::nullopt;
  return known->ink;
}

uint32_t HalfwayToWhite(uint32_t colour) { return ((colour >> 1) & 0x7f7f7f) + 0x808080; }

Ink InkOf(const VariantResult& variant, const Results& results) {
  if (const std::optional<Ink> fixed = FixedInk(variant, results)) return *fixed;
  std::set<std::pair<bool, std::string_view>> earlier;
  for (const VariantResult& other : results.variants) {
    if (FixedInk(other, results)) continue;
    if (ColourKey(other) == ColourKey(variant)) break;
    earlier.insert(ColourKey(other));
  }
  uint32_t colour = kFurtherColours[earlier.size() % kFurtherColours.size()];
  for (size_t tint = earlier.size() / kFurtherColours.size() % 3; tint > 0; --tint) {
    colour = HalfwayToWhite(colour);
  }
  return {colour, kFurtherMarkers[earlier.size() % kFurtherMarkers.size()]};
}

}  // namespace

VariantLook LookOf(const VariantResult& variant, const Results& results) {
  const Ink ink = InkOf(variant, results);
  VariantLook look{
      .label = variant.name, .colour = absl::StrFormat("#%06x", ink.colour), .marker = ink.marker};
  if (variant.kind == VariantKind::kOriginal) look.label = "Original";
  if (HasMethod(variant)) {
    look.label = BareMethod(variant);
    if (look.label != variant.method) look.options = variant.method.substr(look.label.size() + 1);
    if (const PaperMethod* known = FindPaperMethod(look.label)) look.label = known->label;
    look.options +=
        (look.options.empty() || variant.defaults.empty() ? "" : ",") + variant.defaults;
  }
  if (!variant.label.empty()) {
    look.label = variant.label;
    look.options.clear();
  }
  return look;
}

bool IsFirstSeed(const VariantResult& variant, const Results& results) {
  return std::ranges::find(results.variants, variant.contender, &VariantResult::contender)->name ==
         variant.name;
}

std::string TitleOf(const VariantResult& variant, const Results& results) {
  std::string title = LookOf(variant, results).FullLabel();
  if (const auto removed = RemovedShare(variant, results); removed && HasMethod(variant))
    title += " " + FormatRemoved(*removed);
  const auto is_sibling = [&](const VariantResult& other) {
    return other.contender == variant.contender && other.name != variant.name;
  };
  if (variant.seed && std::any_of(results.variants.begin(), results.variants.end(), is_sibling)) {
    absl::StrAppendFormat(&title, ", seed %d", *variant.seed);
  }
  return title;
}

}  // namespace winnow
