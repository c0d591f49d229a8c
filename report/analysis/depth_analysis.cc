#include "report/analysis/depth_analysis.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace winnow {
namespace {

// A mean of 4 on paper, such as that of 4.6, 3.8 and 3.6, may be a rounding short of it.
constexpr double kGoodScore = 4 - 1e-9;

class Average {
 public:
  void Add(std::optional<double> value) {
    sum_ += value.value_or(0);
    count_ += value ? 1 : 0;
  }
  DepthMean Mean() const {
    return {count_, count_ > 0 ? std::optional(sum_ / count_) : std::nullopt};
  }

 private:
  double sum_ = 0;
  int count_ = 0;
};

enum class GapDirection { kForward, kBackward };

Discrepancy DiscrepancyOf(const QuestionGraph& graph, const std::vector<DepthAnswer>& answers,
                          GapDirection direction) {
  const bool forward = direction == GapDirection::kForward;
  const auto score = [&](size_t node) { return answers[graph.nodes[node].question].score; };
  std::vector<Average> neighbours(graph.nodes.size());
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const size_t predecessor : graph.nodes[node].predecessors) {
      neighbours[forward ? node : predecessor].Add(score(forward ? predecessor : node));
    }
  }
  std::array<Average, kDeepest - 1> by_step;
  Average overall;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    const std::optional<double> around = neighbours[node].Mean().value;
    if (!score(node) || !around || *around < kGoodScore) continue;
    const double shortfall = std::max(0.0, *around - *score(node)) / kScoreRange;
    const int depth = graph.questions[graph.nodes[node].question].depth;
    by_step[depth - (forward ? 2 : 1)].Add(shortfall);
    overall.Add(shortfall);
  }
  return {{by_step[0].Mean(), by_step[1].Mean()}, overall.Mean()};
}

std::array<DepthMean, kDeepest> MeansByDepth(const QuestionGraph& graph,
                                             const std::vector<DepthAnswer>& answers,
                                             std::optional<double> DepthAnswer::*measure) {
  std::array<Average, kDeepest> averages;
  for (size_t i = 0; i < answers.size(); ++i) {
    averages[graph.questions[i].depth - 1].Add(answers[i].*measure);
  }
  return {averages[0].Mean(), averages[1].Mean(), averages[2].Mean()};
}

// One figure of a variant: a cell of a table, and a row of the CSV.
struct DepthCell {
  std::string measure;
  std::string depth;
  std::string heading;
  DepthMean mean;
};

std::vector<DepthCell> MeanCells(const DepthSummary& summary, bool scored) {
  std::vector<DepthCell> cells;
  const auto add = [&](const char* measure, const char* heading, const auto& means) {
    for (int depth = 1; depth <= kDeepest; ++depth) {
      cells.push_back({measure, absl::StrCat("D", depth), absl::StrCat(heading, " D", depth),
                       means[depth - 1]});
    }
  };
  add("min_k", "Min-K%", summary.min_k);
  if (scored) add("score", "Score", summary.score);
  return cells;
}

std::vector<DepthCell> DiscrepancyCells(const DepthSummary& summary) {
  std::vector<DepthCell> cells;
  const auto add = [&](const char* measure, const char* heading, const Discrepancy& discrepancy) {
    for (int depth = 1; depth < kDeepest; ++depth) {
      const std::string step = absl::StrCat("D", depth, "-D", depth + 1);
      cells.push_back(
          {measure, step, absl::StrCat(heading, " ", step), discrepancy.by_step[depth - 1]});
    }
    cells.push_back({measure, "all", absl::StrCat(heading, " all"), discrepancy.overall});
  };
  add("forward_discrepancy", "Forward", summary.forward);
  add("backward_discrepancy", "Backward", summary.backward);
  return cells;
}

void AddRow(DepthTable& table, const std::string& name, const std::vector<DepthCell>& cells,
            int decimals) {
  table.headings = {"Variant"};
  std::vector<std::string>& row = table.rows.emplace_back(1, name);
  for (const DepthCell& cell : cells) {
    table.headings.push_back(cell.heading);
    const std::optional<double> value = cell.mean.value;
    row.push_back(value ? absl::StrFormat("%.*f (%d)", decimals, *value, cell.mean.count) : "–");
  }
}

}  // namespace

DepthSummary SummarizeDepth(const QuestionGraph& graph, const std::vector<DepthAnswer>& answers) {
  return {MeansByDepth(graph, answers, &DepthAnswer::min_k),
          MeansByDepth(graph, answers, &DepthAnswer::score),
          DiscrepancyOf(graph, answers, GapDirection::kForward),
          DiscrepancyOf(graph, answers, GapDirection::kBackward)};
}

std::vector<const VariantResult*> DepthVariants(const Results& results) {
  std::vector<const VariantResult*> variants;
  for (const VariantResult& variant : results.variants) {
    if (results.depth && !variant.depth.empty()) variants.push_back(&variant);
  }
  return variants;
}

bool AnyDepthValue(const Results& results, std::optional<double> DepthAnswer::*measure) {
  for (const VariantResult* variant : DepthVariants(results)) {
    for (const DepthAnswer& answer : variant->depth) {
      if (answer.*measure) return true;
    }
  }
  return false;
}

std::vector<DepthTable> DepthTables(const Results& results) {
  if (DepthVariants(results).empty()) return {};
  const DepthStudy& study = *results.depth;
  const bool scored = AnyDepthValue(results, &DepthAnswer::score);
  DepthTable means{
      .title = "Means by depth (number of questions)",
      .note = absl::StrCat(study.min_k, scored ? "; " + study.scored_by + ", from 1 to 5" : "",
                           ". D1 recalls a fact, D2 applies it and D3 reasons with it.")};
  DepthTable discrepancies{
      .title = "Discrepancy in the " + study.scored_by + " (number of nodes)",
      .note =
          "From 0 to 1, and lower is better. Forward: how far a node's score falls short of its "
          "predecessors' mean, divided by 4, for the nodes where that mean is 4 or more. Backward: "
          "the same with its successors. A dash means that there is no such node."};
  for (const VariantResult* variant : DepthVariants(results)) {
    const DepthSummary summary = SummarizeDepth(study.graph, variant->depth);
    AddRow(means, variant->name, MeanCells(summary, scored), 2);
    AddRow(discrepancies, variant->name, DiscrepancyCells(summary), 3);
  }
  if (!scored) return {means};
  return {means, discrepancies};
}

DataTable DepthValues(const Results& results) {
  const bool scored = AnyDepthValue(results, &DepthAnswer::score);
  DataTable table{{"variant", "measure", "depth", "value", "count"}};
  for (const VariantResult* variant : DepthVariants(results)) {
    const auto add = [&](const std::vector<DepthCell>& cells) {
      for (const DepthCell& cell : cells) {
        table.rows.push_back(
            {variant->name, cell.measure, cell.depth, OrNull(cell.mean.value), cell.mean.count});
      }
    };
    const DepthSummary summary = SummarizeDepth(results.depth->graph, variant->depth);
    add(MeanCells(summary, scored));
    if (scored) add(DiscrepancyCells(summary));
  }
  return table;
}

}  // namespace winnow
