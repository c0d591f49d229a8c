#pragma once

#include <optional>
#include <string>

#include "report/results.h"

namespace winnow {

// Each is an <svg> element, or empty if the run has no such figure.
struct PageFigures {
  std::optional<std::string> cross_perplexity;
  std::optional<std::string> cross_perplexity_no_prompt;
};

// The text of report.html, which loads nothing and has no script.
std::string ReportPage(const Results& results, const PageFigures& figures);

}  // namespace winnow
