#include "report/palette.h"

#include <array>
#include <cstdint>
#include <set>
#include <utility>

#include <absl/strings/str_format.h>

namespace winnow {
namespace {

struct PaperMethod {
  std::string_view method;
  std::string_view label;
  uint32_t colour;
};

constexpr std::array<PaperMethod, 3> kPaperMethods = {{
    {"reap", "REAP", 0x2b4590},
    {"m-smoe", "M-SMoE", 0x44aa99},
    {"hc-smoe", "HC-SMoE", 0x999933},
}};

constexpr uint32_t kOriginalGrey = 0xb4b4b4;

// For colour-blind readers: the rest of Paul Tol's "muted" scheme, which the teal and the olive
// come from, and then three of Okabe and Ito's.
constexpr std::array<uint32_t, 9> kFurtherColours = {
    0xcc6677, 0x88ccee, 0x882255, 0xddcc77, 0x117733, 0xaa4499, 0xe69f00, 0x0072b2, 0xd55e00};

const PaperMethod* FindPaperMethod(std::string_view method) {
  for (const PaperMethod& known : kPaperMethods) {
    if (known.method == method) return &known;
  }
  return nullptr;
}

bool HasMethod(const VariantResult& variant) {
  return variant.kind == VariantKind::kCompressed && !variant.method.empty();
}

// Variants with equal keys share a colour.
std::pair<bool, std::string_view> ColourKey(const VariantResult& variant) {
  return {HasMethod(variant), HasMethod(variant) ? variant.method : variant.name};
}

// Zero for a variant that takes one of the further colours.
uint32_t FixedColour(const VariantResult& variant) {
  if (variant.kind == VariantKind::kOriginal) return kOriginalGrey;
  const PaperMethod* known = HasMethod(variant) ? FindPaperMethod(variant.method) : nullptr;
  return known != nullptr ? known->colour : 0;
}

uint32_t HalfwayToWhite(uint32_t colour) { return ((colour >> 1) & 0x7f7f7f) + 0x808080; }

uint32_t ColourOf(const VariantResult& variant, const Results& results) {
  if (const uint32_t fixed = FixedColour(variant)) return fixed;
  std::set<std::pair<bool, std::string_view>> earlier;
  for (const VariantResult& other : results.variants) {
    if (FixedColour(other) != 0) continue;
    if (ColourKey(other) == ColourKey(variant)) break;
    earlier.insert(ColourKey(other));
  }
  uint32_t colour = kFurtherColours[earlier.size() % kFurtherColours.size()];
  for (size_t tint = earlier.size() / kFurtherColours.size() % 3; tint > 0; --tint) {
    colour = HalfwayToWhite(colour);
  }
  return colour;
}

}  // namespace

VariantLook LookOf(const VariantResult& variant, const Results& results) {
  VariantLook look{.label = variant.name,
                   .colour = absl::StrFormat("#%06x", ColourOf(variant, results))};
  if (variant.kind == VariantKind::kOriginal) look.label = "Original";
  if (HasMethod(variant)) {
    const size_t colon = variant.method.find(':');
    look.label = variant.method.substr(0, colon);
    if (colon != std::string::npos) look.options = variant.method.substr(colon + 1);
    if (const PaperMethod* known = FindPaperMethod(look.label)) look.label = known->label;
  }
  return look;
}

}  // namespace winnow
