#include "report/page.h"

#include <string_view>
#include <vector>

#include "io/concat.h"
#include "report/escape.h"
#include "report/palette.h"
#include "report/summary.h"

namespace winnow {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; background: #fff;
       max-width: 1120px; margin: 2em auto; padding: 0 1.5em; }
h1 { font-size: 1.6em; line-height: 1.25; }
h2 { font-size: 1.2em; margin: 1.8em 0 .5em; }
h3 { font-size: 1em; margin: 1.6em 0 .3em; }
h1, p, dd, tbody th { overflow-wrap: anywhere; }
p { max-width: 54em; margin: .6em 0; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1.5em; }
dt, .note { color: #555; }
dd, figure { margin: 0; }
.note { font-size: .87em; }
.notice { background: #fff6dd; border-left: 4px solid #e69f00; padding: .6em 1em; }
.wide, figure { overflow-x: auto; }
table { border-collapse: collapse; border-block: 1.5px solid #222;
        font-variant-numeric: tabular-nums; }
th, td { padding: .25em .9em; text-align: right; white-space: nowrap; }
thead th { border-bottom: 1px solid #222; vertical-align: bottom; line-height: 1.25; }
th:first-child { text-align: left; white-space: normal; min-width: 8em; max-width: 24em; }
tbody th { font-weight: normal; position: relative; padding-left: 2.2em; }
tbody tr:nth-child(even) { background: #f5f5f5; }
.swatch { position: absolute; left: .9em; top: .6em; width: .75em; height: .75em;
          print-color-adjust: exact; }
.mark { display: inline-block; width: 0; }
svg { max-width: 100%; height: auto; }
@media screen and (max-width: 700px) { svg { max-width: none; } }
@media print { figure, tr { break-inside: avoid; } h2, h3, h3 + p { break-after: avoid; } }
</style>
)";

constexpr std::string_view kKlNote = R"(<p class="note">KL is KL(original ‖ variant) between the
two models' next-token distributions, in nats, averaged over the scored text.</p>
)";

constexpr std::string_view kRatesNote = R"(<p class="note">Length is in tokens, the stop token
included. A completion <i>stops</i> if it ends with a stop token, is <i>empty</i> if it stops
at once, and <i>loops</i> if it ends in one span repeated over and over. The rates are shares of
the prompts.</p>
)";

constexpr std::string_view kCrossPerplexityText = R"(<h2>Cross perplexity</h2>
<p>Each variant answers the prompts, and the original model scores the answers. Cross perplexity is
the original's perplexity on one completion: the lower, the less it was surprised. The original's
own completions, in grey, are the reference.</p>
<p><b>A low value with a high loop or empty rate is no win.</b> A loop is easy to predict once it
has begun, so a broken model can score lower than a sound one; and an empty answer leaves only its
stop token to score. Compare each variant's length and rates with the original's first, and read
its KL, where there is one, beside them.</p>
<p class="note">A violin is the density of the n defined values, estimated on their logarithms, and
ends at the extremes. The black bar is the interquartile range and the white line the median.</p>
)";

constexpr std::string_view kGivenPromptText = R"(<h3>Given the prompt</h3>
<p>The original reads the prompt and then scores the completion, so fluent text that ignores the
question scores badly too.</p>
)";

constexpr std::string_view kNoPromptText = R"(<h3>Without the prompt</h3>
<p>The REAP paper's form: the original scores the completion alone, from its second token. This
measures how natural the text is, and not whether it answers the question. A completion of one
token has no value here, so empty answers drop out of n.</p>
)";

std::string WhatWasRun(const Results& results) {
  std::string list;
  const auto add = [&list](const char* term, const std::string& value) {
    if (!value.empty()) list += Concat("<dt>", term, "</dt><dd>", EscapeMarkup(value), "</dd>\n");
  };
  const size_t prompts = results.variants.empty() ? 0 : results.variants[0].completions.size();
  add("Model", results.model);
  add("Prompts", prompts > 0 ? Concat(prompts) : "none, so there is no cross perplexity");
  add("Scored text", results.text_source);
  add("Device", results.device);
  add("Arithmetic", results.dtype);
  add("winnow", results.version);
  add("Fingerprint", results.fingerprint);
  return Concat("<h2>What was run</h2>\n<dl>\n", list, "</dl>\n");
}

std::string FallbackNotice(const Results& results) {
  if (results.kernel_fallbacks.empty()) return "";
  return Concat(
      "<p class=\"notice\"><b>Some tuned kernels failed their check on this device,</b> and their "
      "plain forms ran instead: ",
      EscapeMarkup(Join(results.kernel_fallbacks)),
      ". <code>winnow selftest</code> runs the checks again.</p>\n");
}

// A footnote's mark takes no width, so that the figures of a column stay aligned.
std::string TableCell(const std::optional<std::string>& text) {
  if (!text) return "<td>–</td>";
  if (!text->ends_with(kCompactMark)) return Concat("<td>", EscapeMarkup(*text), "</td>");
  return Concat("<td>", EscapeMarkup(text->substr(0, text->size() - kCompactMark.size())),
                "<span class=\"mark\">", kCompactMark, "</span></td>");
}

std::string Table(const Results& results) {
  const std::vector<SummaryColumn> columns = SummaryColumns(results);
  std::string html = "<div class=\"wide\"><table>\n<thead><tr><th scope=\"col\">Variant</th>";
  for (const SummaryColumn& column : columns) {
    html += Concat("<th scope=\"col\">", column.upper, column.upper.empty() ? "" : "<br>",
                   column.lower, "</th>");
  }
  html += "</tr></thead>\n<tbody>\n";
  for (const VariantResult& variant : results.variants) {
    html +=
        Concat(R"(<tr><th scope="row"><span class="swatch" style="background: )",
               LookOf(variant, results).colour, "\"></span>", EscapeMarkup(variant.name), "</th>");
    const VariantSummary summary = SummarizeVariant(variant);
    for (const SummaryColumn& column : columns) html += TableCell(column.cell(summary));
    html += "</tr>\n";
  }
  return html + "</tbody>\n</table></div>\n";
}

std::string TableNotes(const Results& results) {
  bool has_kl = false;
  bool has_rates = false;
  for (const VariantResult& variant : results.variants) {
    const VariantSummary summary = SummarizeVariant(variant);
    has_kl |= summary.kl.has_value();
    has_rates |= summary.stop_rate.has_value();
  }
  return Concat(
      NeedsCompactFootnote(results) ? Concat("<p class=\"note\">", kCompactFootnote, "</p>\n") : "",
      has_kl ? kKlNote : "", has_rates ? kRatesNote : "");
}

std::string FigureSection(std::string_view text, const std::optional<std::string>& svg) {
  return svg ? Concat(text, "<figure>\n", *svg, "</figure>\n") : "";
}

}  // namespace

std::string ReportPage(const Results& results, const PageFigures& figures) {
  const std::string title = "Expert compression of " + EscapeMarkup(results.model);
  const std::string violins = FigureSection(kGivenPromptText, figures.cross_perplexity) +
                              FigureSection(kNoPromptText, figures.cross_perplexity_no_prompt);
  return Concat(kHead, "<title>", title, "</title>\n</head>\n<body>\n<h1>", title, "</h1>\n",
                FallbackNotice(results), WhatWasRun(results), "<h2>Summary</h2>\n", Table(results),
                TableNotes(results), violins.empty() ? "" : kCrossPerplexityText, violins,
                "</body>\n</html>\n");
}

}  // namespace winnow
