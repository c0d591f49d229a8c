#include "report/page/page.h"

#include <array>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "io/concat.h"
#include "io/units.h"
#include "report/analysis/depth_analysis.h"
#include "report/page/html.h"
#include "report/plot/escape.h"

namespace winnow {
namespace {

// The most that these parts of the page may take. The tables grow only with the variants.
constexpr size_t kFigureBytes = 4'000'000;
constexpr size_t kCompletionsBytes = 2'000'000;
constexpr size_t kMarksBytes = 1'000'000;

constexpr size_t kMostUnfolded = 30;  // panels of a figure

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; background: #fff;
       max-width: 1200px; margin: 2em auto; padding: 0 1.5em; overflow-wrap: anywhere; }
h1 { font-size: 1.6em; line-height: 1.25; margin-bottom: .3em; }
h2 { font-size: 1.3em; margin: 1.8em 0 .6em; border-bottom: 1px solid #ccc; }
h3 { font-size: 1.05em; margin: 1.8em 0 .4em; }
p { max-width: 56em; margin: .6em 0; }
nav a { color: #2b4590; margin-right: 1em; white-space: nowrap; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1.5em; }
dd, blockquote { margin: 0; }
dt, small, figcaption, .note { color: #555; font-weight: normal; }
figcaption, .note { font-size: 13px; unicode-bidi: isolate; }
small { display: block; font-size: 11.5px; }
.notice { background: #fff6dd; border-left: 4px solid #e69f00; padding: .6em 1em; }
.ruling { border-left: 4px solid #2b4590; padding-left: 1em; }
.flag { background: #a33c00; color: #fff; font-size: 11.5px; font-weight: normal;
        padding: .1em .45em; border-radius: 3px; white-space: nowrap; }
.swatch { float: left; width: .75em; height: .75em; margin: .25em .5em 0 0; }
.flag, .swatch { print-color-adjust: exact; }
.wide, figure { overflow-x: auto; margin: 1em 0; }
table { border-collapse: collapse; border-block: 1.5px solid #222; font-size: 14px;
        line-height: 1.3; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .3em .7em; text-align: right; vertical-align: top; }
td { white-space: nowrap; }
thead th { vertical-align: bottom; max-width: 7em; }
thead tr:last-child { border-bottom: 1px solid #222; }
th.source { text-align: center; overflow-wrap: anywhere;
            background: linear-gradient(#222, #222) bottom / calc(100% - 1.4em) 1px no-repeat; }
th:first-child { text-align: left; max-width: 22em; overflow-wrap: anywhere; }
thead th:first-child { min-width: 13em; }
#depth thead th + th { max-width: 5em; }
tbody th { font-weight: normal; }
tbody tr + tr { border-top: 1px solid #e4e4e4; }
.tables { display: flex; flex-wrap: wrap; gap: 0 3em; }
.tables > div { max-width: 100%; }
.tables h3 { margin-top: .8em; }
.tables p { max-width: 34em; }
tr.degenerate { background: #fdf1ea; }
tbody tr.fault { border-top: hidden; }
.fault td { text-align: left; white-space: normal; overflow-wrap: anywhere; max-width: 0;
            color: #a33c00; font-size: 13px; padding-top: 0; }
.fault p { margin: 0; max-width: 80em; }
summary { cursor: pointer; padding: .2em 0; }
details details { margin-left: 1.2em; }
pre { font: 12.5px/1.4 Menlo, Consolas, "DejaVu Sans Mono", monospace; white-space: pre-wrap;
      tab-size: 4; margin: 0; padding: .6em; }
.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(270px, 100%), 1fr));
         gap: .6em; margin: .5em 0 1.2em; }
article { border: 1px solid #ccc; }
article header { padding: .3em .6em; font-size: 14px; line-height: 1.3; }
article header, blockquote, .config { background: #f5f5f5; }
article pre, blockquote pre { max-height: 17em; overflow-y: auto; }
svg { max-width: 100%; height: auto; }
@media screen and (max-width: 700px) { svg { max-width: none; } }
@media print { figure, tr, article { break-inside: avoid; } h2, h3, h3 + p { break-after: avoid; }
               article pre, blockquote pre { max-height: none; } }
</style>
)";

std::string Notices(const Results& results) {
  std::string html;
  for (const std::string& warning : results.warnings) {
    html += Element("p", "notice", "<b>Warning:</b> " + EscapeMarkup(warning)) + "\n";
  }
  if (results.kernel_fallbacks.empty()) return html;
  return absl::StrCat(
      html,
      "<p class=\"notice\"><b>Some tuned kernels failed their check on this device,</b> and their "
      "plain forms ran instead: ",
      EscapeMarkup(absl::StrJoin(results.kernel_fallbacks, ", ")),
      ". <code>winnow selftest</code> runs the checks again.</p>\n");
}

// Returns the sections that open the page, or else the others. A figure larger than the `room` that
// is left is only named.
std::string FiguresSection(const std::vector<FigureSection>& sections, bool opening, size_t& room) {
  std::string html;
  for (const FigureSection& section : sections) {
    if (section.opens_page != opening) continue;
    html +=
        absl::StrCat(TextElement("h3", "", section.title), Element("p", "", section.guide), "\n");
    for (const Figure& figure : section.figures) {
      const std::string& svg = figure.drawing.svg;
      const bool fits = svg.size() <= room;
      if (fits) room -= svg.size();
      const std::string caption = absl::StrCat(figure.caption, figure.caption.empty() ? "" : " · ",
                                               fits ? "" : "Too large for this page: open ",
                                               "figures/", figure.name, ".svg and .csv");
      const std::string shown =
          Element("figure", "", (fits ? svg : "") + TextElement("figcaption", "", caption)) + "\n";
      const size_t panels = figure.drawing.pages.size();
      html += fits && panels > kMostUnfolded ? Fold(absl::StrCat(panels, " panels"), shown) : shown;
    }
  }
  return html;
}

// The first cell of each row heads it.
std::string PlainTable(const std::vector<std::string>& headings,
                       const std::vector<std::vector<std::string>>& rows) {
  std::string head;
  for (const std::string& heading : headings) head += TextElement("th", "", heading);
  std::string body;
  for (const std::vector<std::string>& row : rows) {
    std::string cells;
    for (const std::string& cell : row) cells += TextElement(cells.empty() ? "th" : "td", "", cell);
    body += Element("tr", "", cells) + "\n";
  }
  return HtmlTable(Element("tr", "", head), body);
}

std::string DepthSection(const Results& results) {
  std::string html;
  for (const DepthTable& table : DepthTables(results)) {
    html += absl::StrCat(TextElement("h3", "", table.title), TextElement("p", "", table.note),
                         PlainTable(table.headings, table.rows));
  }
  return html;
}

std::string Remarks(const Results& results) {
  std::string html;
  for (const VariantResult& variant : results.variants) {
    if (!variant.remarks.empty())
      html += TextElement("p", "", variant.name + " " + variant.remarks) + "\n";
  }
  return html.empty() ? "" : "<h3>What the methods chose</h3>\n" + html;
}

std::string Timings(const std::vector<Timing>& timings) {
  if (timings.empty()) return "";
  std::vector<std::vector<std::string>> rows;
  double total = 0;
  for (const Timing& timing : timings) {
    rows.push_back({timing.stage, FormatDuration(timing.seconds), timing.reused ? "yes" : "no"});
    total += timing.seconds;
  }
  return absl::StrCat(
      "<h3>Timings</h3>\n",
      Fold(absl::StrCat("The stages took ", FormatDuration(total), " in all"),
           PlainTable({"Stage", "Time", "From an earlier run"}, rows), rows.size() <= 20));
}

std::string RunSection(const Results& results) {
  std::string list;
  const auto add = [&list](const char* term, const std::string& value) {
    if (!value.empty())
      list += absl::StrCat(Element("dt", "", term), TextElement("dd", "", value), "\n");
  };
  add("Model", results.model);
  add("Device", results.device);
  add("Arithmetic", results.dtype);
  add("Seed", absl::StrCat(results.seed));
  add("winnow", results.version);
  add("LibTorch", results.libtorch);
  add("Fingerprint", results.fingerprint);
  return absl::StrCat("<h3>Config</h3>\n", Element("div", "config", Preformatted(results.config)),
                      "\n<h3>Versions and settings</h3>\n", Element("dl", "", list),
                      Remarks(results), Timings(results.timings));
}

}  // namespace

std::string ReportPage(const Analysis& analysis, const std::vector<FigureSection>& sections) {
  struct Part {
    const char* anchor;
    const char* title;
    std::string html;  // empty where the run has no such part
  };
  const Results& results = analysis.results;
  size_t room = kFigureBytes;
  const std::array<Part, 8> parts = {
      {{"overview", "Overview",
        OverviewTables(analysis) + FiguresSection(sections, /*opening=*/true, room)},
       {"verdict", "Verdict", VerdictSection(analysis)},
       {"figures", "Figures", FiguresSection(sections, /*opening=*/false, room)},
       {"depth", "Depth study", DepthSection(results)},
       {"metrics", "All metrics", MetricsSection(analysis)},
       {"marks", "Marked answers", MarksSection(results, kMarksBytes)},
       {"completions", "Completions", CompletionsSection(results, kCompletionsBytes)},
       {"run", "What was run", RunSection(results)}}};
  std::string links;
  std::string body;
  for (const Part& part : parts) {
    if (part.html.empty()) continue;
    links += absl::StrCat("<a href=\"#", part.anchor, "\">", part.title, "</a> ");
    body += absl::StrCat("<section id=\"", part.anchor, "\">\n", Element("h2", "", part.title),
                         "\n", part.html, "</section>\n");
  }
  const std::string title =
      (results.experts > 0 ? "Expert compression of " : "Evaluation of ") + results.model;
  return Concat(kHead, TextElement("title", "", title), "\n</head>\n<body>\n",
                TextElement("h1", "", title), "\n", Element("nav", "", links), "\n",
                Notices(results), body, "</body>\n</html>\n");
}

}  // namespace winnow
