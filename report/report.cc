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

// Writes the figure, or removes an earlier run's if there is none.
void UpdateFigure(const Path& path, const std::optional<std::string>& svg) {
  if (svg) {
    WriteFileAtomically(path, *svg);
    return;
  }
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) throw InputError(path, ": cannot remove this outdated figure: ", error.message());
}

}  // namespace

void WriteReport(const Results& results, const Path& run_folder) {
  const PageFigures figures{
      .cross_perplexity = CrossPerplexityFigure(results, CrossPerplexityForm::kGivenPrompt),
      .cross_perplexity_no_prompt = CrossPerplexityFigure(results, CrossPerplexityForm::kNoPrompt)};
  const Path folder = run_folder / "figures";
  WriteFileAtomically(run_folder / "results.csv", SummaryCsv(results));
  UpdateFigure(folder / "cross-perplexity.svg", figures.cross_perplexity);
  UpdateFigure(folder / "cross-perplexity-no-prompt.svg", figures.cross_perplexity_no_prompt);
  WriteFileAtomically(run_folder / "report.html", ReportPage(results, figures));
}

}  // namespace winnow
