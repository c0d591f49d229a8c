// The README of an export: what it was made from and how, its size, and what was measured.
#pragma once

#include "checkpoint/plan/variant.h"
#include "experiments/named_model.h"
#include "report/analysis/analysis.h"

namespace winnow {

// The sections of a card that the checkpoint and its plan do not give, as Markdown.
struct CardSections {
  std::string recipe;    // how to make it from its data; may be empty
  std::string measured;  // empty if nothing was
};

// Returns the card of `variant`, with the hub's metadata in front. It holds no local path.
std::string ModelCard(const Variant& variant, Layout layout, const NamedModel& original,
                      const CardSections& sections);

// Returns the sections for the variant `name` of a finished run: its config, and its results beside
// the original's.
CardSections SectionsOfRun(const Analysis& analysis, const std::string& name);

}  // namespace winnow
