#pragma once

#include <string>
#include <string_view>

#include "report/plot/marker.h"
#include "report/results/results.h"

namespace winnow {

inline constexpr std::string_view kInkColour = "#222222";
inline constexpr std::string_view kMutedColour = "#555555";
inline constexpr std::string_view kGridColour = "#b0b0b0";
inline constexpr std::string_view kFaintColour = "#e6e6e6";

// How a figure shows one of a run's variants.
struct VariantLook {
  std::string label;    // "Original", "M-SMoE", or the method or name as the config has it
  std::string options;  // the method's, as "distance=cosine"
  std::string colour;   // "#rrggbb"
  MarkerShape marker = MarkerShape::kCircle;  // it goes with the colour

  // The label and the options, on one line.
  std::string FullLabel() const { return options.empty() ? label : label + " " + options; }
};

// Returns the label, colour and marker of a variant. The original is grey, REAP dark blue, M-SMoE
// teal and HC-SMoE olive. If the run has one of those methods with several sets of options, its
// colour goes to the one without options, or else to the first. Every other method, set of options
// and outside model takes the next colour in the run's order, and keeps it at every ratio. Nine
// such colours are followed by two tints of each, and then repeat.
VariantLook LookOf(const VariantResult& variant, const Results& results);

// Returns whether the variant stands for its contender in a figure that has a panel for each: it
// has the run's first seed, or no seed.
bool IsFirstSeed(const VariantResult& variant, const Results& results);

// Returns a variant's one-line title: "Original", "REAP 25%", "M-SMoE distance=cosine 50%". Appends
// the seed, as ", seed 1", if another variant differs only in its seed.
std::string TitleOf(const VariantResult& variant, const Results& results);

}  // namespace winnow
