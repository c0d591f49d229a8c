#pragma once

#include <optional>
#include <string>

#include "report/results.h"
#include "report/summary.h"

namespace winnow {

// The REAP paper's violins of cross perplexity (arXiv 2510.13999) as an SVG: a panel per ratio on
// one logarithmic axis, each led by the original. Under every violin stand the number of its values
// and the rest of its variant's summary. Empty if the run had no prompts.
std::optional<std::string> CrossPerplexityFigure(const Results& results, CrossPerplexityForm form);

}  // namespace winnow
