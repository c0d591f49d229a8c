#include "report/report.h"

#include <optional>
#include <system_error>

#include "io/atomic_output.h"
#include "io/error.h"
#include "report/cross_perplexity_figure.h"
#include "report/page.h"
#include "report/record.h"

namespace winnow {
namespace {

constexpr const char* kCsv = "results.csv";
constexpr const char* kPage = "report.html";
constexpr const char* kFigure = "figures/cross-perplexity.svg";
constexpr const char* kFigureNoPrompt = "figures/cross-perplexity-no-prompt.svg";

void RemoveOutdated(const Path& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) throw InputError(path, ": cannot remove this outdated file: ", error.message());
}

// Writes the figure, or removes an earlier run's if there is none.
void UpdateFigure(const Path& path, const std::optional<std::string>& svg) {
  svg ? WriteFileAtomically(path, *svg) : RemoveOutdated(path);
}

}  // namespace

void WriteReport(const Results& results, const Path& run_folder) {
  const PageFigures figures{
      .cross_perplexity = CrossPerplexityFigure(results, CrossPerplexityForm::kGivenPrompt),
      .cross_perplexity_no_prompt = CrossPerplexityFigure(results, CrossPerplexityForm::kNoPrompt)};
  WriteFileAtomically(run_folder / kCsv, SummaryCsv(results));
  UpdateFigure(run_folder / kFigure, figures.cross_perplexity);
  UpdateFigure(run_folder / kFigureNoPrompt, figures.cross_perplexity_no_prompt);
  WriteFileAtomically(run_folder / kPage, ReportPage(results, figures));
}

void RemoveResults(const Path& run_folder) {
  for (const char* name : {kResultsFile, kCsv, kPage, kFigure, kFigureNoPrompt}) {
    RemoveOutdated(run_folder / name);
  }
}

}  // namespace winnow
