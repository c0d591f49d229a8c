// What the depth study's scores amount to, by the definitions of DepthQA (arXiv 2406.19502).
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "report/results/csv.h"
#include "report/results/results.h"

namespace winnow {

// Differences of scores are given as a share of this.
inline constexpr double kScoreRange = kHighestScore - kLowestScore;

// A mean over some of the depth study's questions or nodes.
struct DepthMean {
  int count = 0;                // of the questions or nodes behind it
  std::optional<double> value;  // empty when there are none
};

// How far nodes score below their neighbours, from 0 to 1: the mean of max(0, the neighbours' mean
// score - the node's own) / 4, over the nodes whose neighbours average 4 or more. A node without a
// score is left out, as a neighbour too.
struct Discrepancy {
  std::array<DepthMean, kDeepest - 1> by_step;  // between depths 1 and 2, then 2 and 3
  DepthMean overall;                            // over the nodes of both
};

// One variant's means and discrepancies in the depth study.
struct DepthSummary {
  std::array<DepthMean, kDeepest> min_k;  // by depth, over questions
  std::array<DepthMean, kDeepest> score;
  Discrepancy forward;   // the neighbours are the predecessors
  Discrepancy backward;  // the neighbours are the successors
};

// Summarises one variant's `answers`, which has an entry for each question of the graph.
DepthSummary SummarizeDepth(const QuestionGraph& graph, const std::vector<DepthAnswer>& answers);

// Returns the variants that answered the depth study's questions, if any, in the run's order.
std::vector<const VariantResult*> DepthVariants(const Results& results);

// Returns whether any variant has a value of `measure`, which is &DepthAnswer::min_k or
// &DepthAnswer::score.
bool AnyDepthValue(const Results& results, std::optional<double> DepthAnswer::*measure);

// A table of the depth study in plain text, for the page and the terminal.
struct DepthTable {
  std::string title;
  std::vector<std::string> headings;           // the first is over the variants' names
  std::vector<std::vector<std::string>> rows;  // one for each of DepthVariants()
  std::string note;                            // how to read it
};

// Returns tables of the means by depth and, where there are scores, of the discrepancies. There are
// none if DepthVariants() is empty.
std::vector<DepthTable> DepthTables(const Results& results);

// Returns the table of depth.csv: a row of variant, measure, depth, value and count for every
// number in DepthTables().
DataTable DepthValues(const Results& results);

}  // namespace winnow
