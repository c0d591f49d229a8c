// Builds report.html and its parts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/analysis/analysis.h"
#include "report/figures/figures.h"

namespace winnow {

// The figures of one kind, as a section of the page.
struct FigureSection {
  std::string_view title;
  std::string_view guide;  // how to read them, as markup
  Figures figures;         // at least one
  bool opens_page = false;
};

// Draws every figure of the run, and returns them by kind, in the page's order.
std::vector<FigureSection> DrawFigures(const Analysis& analysis);

// Returns the whole of report.html, which loads nothing and has no script. Figures and answers are
// left out as far as it takes to keep it under about 10 MB.
std::string ReportPage(const Analysis& analysis, const std::vector<FigureSection>& sections);

// Returns markup for the method tables of the metrics that rank.
std::string OverviewTables(const Analysis& analysis);
// Returns markup for the rulings, and a row for each contender with each source's main metrics.
std::string VerdictSection(const Analysis& analysis);
// Returns markup for each source's metrics, those of each seed, and the paired differences.
std::string MetricsSection(const Analysis& analysis);
// Returns markup for the worst prompts with their completions, of about `bytes` at most. The worst
// has the most completions that loop or are empty and, among equals, the highest cross perplexity.
std::string CompletionsSection(const Results& results, size_t bytes);
// Returns markup for the tasks on which the variants lost most, with their answers and marks, of
// about `bytes` at most.
std::string MarksSection(const Results& results, size_t bytes);

}  // namespace winnow
