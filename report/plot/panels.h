#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "report/figures/contender_marks.h"

namespace winnow {

// Contenders that a figure shows side by side.
struct ContenderPanel {
  std::string title;
  VariantList contenders;
};

// Returns a panel for each size class, from the largest, and a last one for the outside models. If
// the first contender is the original, it leads every panel. A panel of more than `most` contenders
// is continued in another; `most` must be at least 2.
std::vector<ContenderPanel> PanelsByRatio(const VariantList& contenders, const Results& results,
                                          size_t most);

using PanelRow = std::vector<ContenderPanel>;

// Returns the panels of PanelsByRatio(), arranged in rows of at most `max_columns` contenders.
std::vector<PanelRow> ArrangePanels(const VariantList& contenders, const Results& results,
                                    size_t max_columns);

}  // namespace winnow
