#include "report/paper/method_table.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_format.h>

#include "io/concat.h"
#include "report/analysis/distribution.h"
#include "report/analysis/size_classes.h"
#include "report/analysis/verdict.h"
#include "report/plot/palette.h"

namespace winnow {
namespace {

// Writes a deviation with as many decimals as its `value` has, and without a per cent sign.
std::string DeviationText(double deviation, const std::string& value, const Metric& metric) {
  if (value.ends_with('%')) return absl::StrFormat("%.1f", 100 * deviation);
  if (value.find('e') != value.npos) return metric.Format(deviation);
  const size_t point = value.find('.');
  return absl::StrFormat(
      "%.*f", point == value.npos ? 0 : static_cast<int>(value.size() - point - 1), deviation);
}

class TableMaker {
 public:
  explicit TableMaker(const Analysis& analysis) : analysis_(analysis), picks_(Picks(analysis)) {
    const VariantList contenders = ContendersByRatio(analysis);
    sizes_ = SizeClasses(contenders, analysis.results);
    sizes_.insert(sizes_.begin(), {.members = {contenders.front()}});
    for (const SizeClass& size : sizes_) columns_.push_back(FormatRemoved(size.removed));
    SizeClass others{.removed = -1};
    std::copy_if(contenders.begin() + 1, contenders.end(), std::back_inserter(others.members),
                 [](const VariantFigures* contender) { return !contender->first().ratio; });
    if (others.members.empty()) return;
    sizes_.push_back(others);
    columns_.emplace_back("Other");
  }

  MethodTable Make(const SourceResult& source, const Metric& metric) const {
    MethodTable table{&source, metric, columns_};
    for (const VariantFigures& contender : analysis_.contenders) {
      if (!contender.Get(metric, source.name)) continue;
      const auto size = std::ranges::find_if(sizes_, [&](const SizeClass& one) {
        return std::ranges::count(one.members, &contender) > 0;
      });
      MethodCell& cell = RowFor(contender.first(), table).cells[size - sizes_.begin()];
      // Two ratios of one method can come to the same size.
      if (cell.contender == nullptr) cell = CellOf(contender, table);
    }
    return table;
  }

 private:
  MethodRow& RowFor(const VariantResult& variant, MethodTable& table) const {
    for (MethodRow& row : table.rows) {
      if (!variant.method.empty() && row.variant->method == variant.method) return row;
    }
    return table.rows.emplace_back(MethodRow{&variant,
                                             LookOf(variant, analysis_.results).FullLabel(),
                                             std::vector<MethodCell>(columns_.size())});
  }

  MethodCell CellOf(const VariantFigures& contender, const MethodTable& table) const {
    const Metric& metric = table.metric;
    const std::string& source = table.source->name;
    MethodCell cell{&contender, metric.Format(contender.Get(metric, source)->value)};
    if (contender.seeds.size() > 1 && !IsMedian(metric, analysis_.results)) {
      std::vector<double> values;
      for (const VariantFigures* seed : contender.seeds)
        values.push_back(seed->Get(metric, source)->value);
      cell.deviation = DeviationText(std::sqrt(Variance(values)), cell.value, metric);
    }
    cell.best = std::ranges::any_of(picks_, [&](const Pick& pick) {
      return pick.winner == &contender && pick.source == source && pick.metric == metric &&
             pick.decided() && pick.clearly_ahead;
    });
    return cell;
  }

  const Analysis& analysis_;
  std::vector<Pick> picks_;
  std::vector<SizeClass> sizes_;  // one for each column
  std::vector<std::string> columns_;
};

}  // namespace

std::string MethodTable::Title() const { return Concat(metric.heading, " on ", source->name); }

std::string MethodTable::Key() const {
  bool deviation = false;
  bool best = false;
  bool degenerate = false;
  bool compact = false;
  for (const MethodRow& row : rows) {
    for (const MethodCell& cell : row.cells) {
      if (cell.contender == nullptr) continue;
      deviation |= !cell.deviation.empty();
      best |= cell.best;
      degenerate |= cell.contender->degenerate();
      compact |= IsCompact(cell.contender->first());
    }
  }
  return Concat("Columns give the share of the experts' weights that is removed",
                compact ? ", with a merged expert counted once." : ".",
                deviation ? " Values are the mean and the standard deviation over the seeds." : "",
                best ? " Bold marks a variant that clearly beats all others of its size." : "",
                degenerate ? " A dagger marks a degenerate variant." : "");
}

std::vector<MethodTable> MethodTables(const Analysis& analysis) {
  if (analysis.contenders.size() < 2) return {};
  const TableMaker maker(analysis);
  std::vector<MethodTable> tables;
  for (const SourceResult* source : SourcesByWeight(analysis.results)) {
    const bool of_prompts = source->kind == SourceKind::kPrompts;
    tables.push_back(
        maker.Make(*source, of_prompts ? Metric::kCrossPerplexity : RankingMetric(*source)));
    if (source->kind == SourceKind::kText)
      tables.push_back(maker.Make(*source, Metric::kPerplexity));
  }
  std::erase_if(tables, [](const MethodTable& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace winnow
