#include "report/plot/panels.h"

#include <algorithm>
#include <utility>

#include "report/analysis/size_classes.h"

namespace winnow {
namespace {

size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

// The panels of all contenders but the original.
std::vector<ContenderPanel> GroupByRatio(const VariantList& contenders, const Results& results) {
  VariantList compressed;
  ContenderPanel outside{.title = "Other models"};
  for (const VariantFigures* contender : contenders) {
    const VariantResult& variant = contender->first();
    if (variant.kind == VariantKind::kCompressed) compressed.push_back(contender);
    if (variant.kind == VariantKind::kOutside) outside.contenders.push_back(contender);
  }
  std::vector<ContenderPanel> panels;
  for (const SizeClass& size : SizeClasses(compressed, results))
    panels.push_back({FormatRemoved(size.removed) + " of experts removed", size.members});
  if (!outside.contenders.empty()) panels.push_back(std::move(outside));
  return panels;
}

// Divides each panel of more than `most` contenders into nearly equal parts.
std::vector<ContenderPanel> SplitWide(const std::vector<ContenderPanel>& panels, size_t most) {
  std::vector<ContenderPanel> parts;
  for (const ContenderPanel& panel : panels) {
    const size_t count = panel.contenders.size();
    const size_t each = DivideUp(count, DivideUp(count, most));
    for (size_t i = 0; i < count; ++i) {
      if (i % each == 0) parts.push_back({panel.title + (i > 0 ? " (continued)" : "")});
      parts.back().contenders.push_back(panel.contenders[i]);
    }
  }
  return parts;
}

std::vector<PanelRow> FillRows(const std::vector<ContenderPanel>& panels, size_t max_columns) {
  std::vector<PanelRow> rows;
  size_t columns = 0;
  for (const ContenderPanel& panel : panels) {
    if (rows.empty() || columns + panel.contenders.size() > max_columns) {
      rows.emplace_back();
      columns = 0;
    }
    rows.back().push_back(panel);
    columns += panel.contenders.size();
  }
  return rows;
}

}  // namespace

std::vector<ContenderPanel> PanelsByRatio(const VariantList& contenders, const Results& results,
                                          size_t most) {
  const bool has_original =
      !contenders.empty() && contenders.front()->first().kind == VariantKind::kOriginal;
  std::vector<ContenderPanel> panels =
      SplitWide(GroupByRatio(contenders, results), has_original ? most - 1 : most);
  if (!has_original) return panels;
  if (panels.empty()) panels.emplace_back();
  for (ContenderPanel& panel : panels) {
    panel.contenders.insert(panel.contenders.begin(), contenders.front());
  }
  return panels;
}

std::vector<PanelRow> ArrangePanels(const VariantList& contenders, const Results& results,
                                    size_t max_columns) {
  const std::vector<ContenderPanel> panels = PanelsByRatio(contenders, results, max_columns);
  // The narrowest rows that are no more in number, so that four panels stand two and two.
  const size_t row_count = FillRows(panels, max_columns).size();
  size_t columns = 1;
  for (const ContenderPanel& panel : panels) columns = std::max(columns, panel.contenders.size());
  while (FillRows(panels, columns).size() > row_count) ++columns;
  return FillRows(panels, columns);
}

}  // namespace winnow
