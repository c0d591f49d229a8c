#include "report/report.h"

#include <map>
#include <system_error>

#include <absl/strings/str_split.h>

#include "io/atomic_output.h"
#include "io/error.h"
#include "io/file_name.h"
#include "io/progress.h"
#include "report/analysis/depth_analysis.h"
#include "report/page/page.h"
#include "report/paper/pdf.h"
#include "report/paper/table_text.h"
#include "report/results/csv_tables.h"

namespace winnow {
namespace {

constexpr const char* kResultsCsv = "results.csv";
constexpr const char* kDifferencesCsv = "differences.csv";
constexpr const char* kCompletionsCsv = "completions.csv";
constexpr const char* kDepthCsv = "depth.csv";
constexpr const char* kMarksCsv = "marks.csv";
constexpr const char* kPage = "report.html";
constexpr const char* kFigures = "figures";
constexpr const char* kTables = "tables";
// Names the files that winnow wrote into one of those folders, one a line, since users keep their
// own there.
constexpr const char* kLedger = ".written";

void RemoveOutdated(const Path& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) throw InputError(path, ": cannot remove this outdated file: ", error.message());
}

// Writes the file, or removes an earlier report's if there is nothing to write.
void Update(const Path& path, const std::string& contents, const BeforeChange& before) {
  if (before) before(path, contents);
  contents.empty() ? RemoveOutdated(path) : WriteFileAtomically(path, contents);
}

// `files` is by name. The ledger is written before them, so an interruption leaves none unlisted.
void UpdateFolder(const Path& folder, const std::map<std::string, std::string>& files,
                  const BeforeChange& before) {
  std::error_code error;
  if (std::filesystem::exists(folder / kLedger, error)) {
    const std::vector<std::string> written = absl::StrSplit(ReadFile(folder / kLedger), '\n');
    for (const std::string& name : written) {
      if (IsPlainFileName(name) && !files.contains(name)) Update(folder / name, "", before);
    }
    if (files.empty()) RemoveOutdated(folder / kLedger);
  }
  if (files.empty()) return;
  std::string ledger;
  for (const auto& [name, contents] : files) ledger += name + "\n";
  WriteFileAtomically(folder / kLedger, ledger);
  for (const auto& [name, contents] : files) {
    if (before) before(folder / name, contents);
    WriteFileAtomically(folder / name, contents);
  }
}

std::map<std::string, std::string> TableFiles(const Analysis& analysis) {
  std::map<std::string, std::string> files;
  for (const MethodTable& table : MethodTables(analysis)) {
    // LaTeX cannot \input a name with a per cent sign.
    std::string name = Concat(table.metric.key, "-", FileNameFor(SafeName(table.source->name)));
    while (files.contains(name + ".tex")) name += '_';
    files[name + ".tex"] = LatexTable(table);
    files[name + ".md"] = MarkdownOf(table);
  }
  return files;
}

}  // namespace

void WriteReport(const Analysis& analysis, const Path& run_folder, const BeforeChange& before,
                 Pdf pdf) {
  const std::vector<FigureSection> sections = DrawFigures(analysis);
  std::map<std::string, std::string> files;
  for (const FigureSection& section : sections) {
    for (const Figure& figure : section.figures) {
      if (!files.emplace(figure.name + ".svg", figure.drawing.svg).second) {
        throw InputError("two figures would have the name ", figure.name,
                         "; rename the source that is part of it");
      }
      files[figure.name + ".csv"] = figure.csv;
      if (pdf == Pdf::kWithout) continue;
      if (std::string bytes = PdfOf(figure.drawing.pages); !bytes.empty()) {
        files[figure.name + ".pdf"] = std::move(bytes);
      } else {
        Warn("this winnow was built with WINNOW_PDF off, so the figures are SVG only");
        pdf = Pdf::kWithout;
      }
    }
  }
  const auto if_any = [](const DataTable& table) { return table.rows.empty() ? "" : CsvOf(table); };
  Update(run_folder / kResultsCsv, CsvOf(ResultsTable(analysis)), before);
  Update(run_folder / kDifferencesCsv, CsvOf(DifferencesTable(analysis)), before);
  Update(run_folder / kCompletionsCsv, if_any(CompletionsTable(analysis.results)), before);
  Update(run_folder / kDepthCsv, if_any(DepthValues(analysis.results)), before);
  Update(run_folder / kMarksCsv, if_any(MarksTable(analysis.results)), before);
  UpdateFolder(run_folder / kFigures, files, before);
  UpdateFolder(run_folder / kTables, TableFiles(analysis), before);
  Update(run_folder / kPage, ReportPage(analysis, sections), before);
}

void RemoveResults(const Path& run_folder, const BeforeChange& before) {
  for (const char* name :
       {kResultsFile, kResultsCsv, kDifferencesCsv, kCompletionsCsv, kDepthCsv, kMarksCsv, kPage}) {
    Update(run_folder / name, "", before);
  }
  UpdateFolder(run_folder / kFigures, {}, before);
  UpdateFolder(run_folder / kTables, {}, before);
}

}  // namespace winnow
