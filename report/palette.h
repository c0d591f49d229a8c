#pragma once

#include <string>
#include <string_view>

#include "report/results.h"

namespace winnow {

inline constexpr std::string_view kInkColour = "#222222";
inline constexpr std::string_view kMutedColour = "#555555";
inline constexpr std::string_view kGridColour = "#b0b0b0";

// How a figure shows one of a run's variants.
struct VariantLook {
  std::string label;    // "Original", "M-SMoE", or the method or name as the config has it
  std::string options;  // the method's, as "distance=cosine"
  std::string colour;   // "#rrggbb"
};

// The original is grey, REAP dark blue, M-SMoE teal and HC-SMoE olive. Every other method, set of
// options and outside model takes the next colour in the order of the run, and a method keeps its
// colour at every ratio. Nine further colours are followed by two tints of each, and then repeat.
VariantLook LookOf(const VariantResult& variant, const Results& results);

}  // namespace winnow
