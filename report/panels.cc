#include "report/panels.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "io/concat.h"

namespace winnow {
namespace {

size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

// The panels of all variants but the original.
std::vector<VariantPanel> GroupByRatio(const Results& results) {
  std::map<std::optional<double>, std::vector<const VariantResult*>> by_ratio;
  VariantPanel outside{.title = "Other models"};
  for (const VariantResult& variant : results.variants) {
    if (variant.kind == VariantKind::kCompressed) by_ratio[variant.ratio].push_back(&variant);
    if (variant.kind == VariantKind::kOutside) outside.variants.push_back(&variant);
  }
  std::vector<VariantPanel> panels;
  panels.reserve(by_ratio.size() + 1);
  for (const auto& [ratio, variants] : by_ratio) {
    panels.push_back(
        {ratio ? Concat(100 * *ratio, "% of experts removed") : "Compressed", variants});
  }
  if (!outside.variants.empty()) panels.push_back(std::move(outside));
  return panels;
}

// Divides each panel of more than `most` variants into nearly equal parts.
std::vector<VariantPanel> SplitWide(const std::vector<VariantPanel>& panels, size_t most) {
  std::vector<VariantPanel> parts;
  for (const VariantPanel& panel : panels) {
    const size_t count = panel.variants.size();
    const size_t each = DivideUp(count, DivideUp(count, most));
    for (size_t i = 0; i < count; ++i) {
      if (i % each == 0) parts.push_back({panel.title + (i > 0 ? " (continued)" : "")});
      parts.back().variants.push_back(panel.variants[i]);
    }
  }
  return parts;
}

std::vector<PanelRow> FillRows(const std::vector<VariantPanel>& panels, size_t max_columns) {
  std::vector<PanelRow> rows;
  size_t columns = 0;
  for (const VariantPanel& panel : panels) {
    if (rows.empty() || columns + panel.variants.size() > max_columns) {
      rows.emplace_back();
      columns = 0;
    }
    rows.back().push_back(panel);
    columns += panel.variants.size();
  }
  return rows;
}

}  // namespace

std::vector<PanelRow> ArrangePanels(const Results& results, size_t max_columns) {
  std::vector<VariantPanel> panels = SplitWide(GroupByRatio(results), max_columns - 1);
  if (!results.variants.empty() && results.variants.front().kind == VariantKind::kOriginal) {
    if (panels.empty()) panels.emplace_back();
    for (VariantPanel& panel : panels) {
      panel.variants.insert(panel.variants.begin(), &results.variants.front());
    }
  }
  // The narrowest rows that are no more in number, so that four panels stand two and two.
  const size_t row_count = FillRows(panels, max_columns).size();
  size_t columns = 1;
  for (const VariantPanel& panel : panels) columns = std::max(columns, panel.variants.size());
  while (FillRows(panels, columns).size() > row_count) ++columns;
  return FillRows(panels, columns);
}

}  // namespace winnow
