#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "report/results.h"

namespace winnow {

// Variants that a figure shows side by side.
struct VariantPanel {
  std::string title;
  std::vector<const VariantResult*> variants;  // the original first
};

using PanelRow = std::vector<VariantPanel>;

// A panel for each ratio, in ascending order, and a last one for the outside models, set in rows of
// at most `max_columns` variants (2 or more). A panel too wide for a row is continued in the next.
// The panels point into `results`.
std::vector<PanelRow> ArrangePanels(const Results& results, size_t max_columns);

}  // namespace winnow
