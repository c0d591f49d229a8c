#include <algorithm>
#include <cmath>
#include <tuple>

#include <absl/strings/str_cat.h>

#include "report/page/html.h"
#include "report/page/page.h"
#include "report/page/sample_list.h"

namespace winnow {
namespace {

struct Answer {
  const VariantResult* variant;
  const CompletionResult* completion;
};

struct AnsweredPrompt {
  size_t index = 0;
  std::vector<Answer> answers;
  int empty = 0;
  int faults = 0;      // of its answers together, emptiness among them
  double highest = 0;  // cross perplexity; 0 if none is defined
};

// 0 where it is undefined.
double CrossPerplexity(const CompletionResult& completion) {
  const double value = completion.cross_perplexity.value_or(0);
  return std::isfinite(value) ? value : 0;
}

std::string FormatCrossPerplexity(double value) { return Metric::kCrossPerplexity.Format(value); }

std::vector<AnsweredPrompt> WorstFirst(const Results& results, const SourceResult& source) {
  std::vector<AnsweredPrompt> prompts(source.prompts.size());
  for (size_t i = 0; i < prompts.size(); ++i) {
    AnsweredPrompt& prompt = prompts[i];
    prompt.index = i;
    for (const VariantResult& variant : results.variants) {
      if (!variant.prompts.contains(source.name)) continue;
      const CompletionResult& completion = variant.prompts.at(source.name).completions[i];
      prompt.answers.push_back({&variant, &completion});
      prompt.faults += completion.empty;
      for (const RegisteredMetric& metric : results.answer_metrics)
        prompt.faults += HasFault(metric, completion);
      prompt.empty += completion.empty;
      prompt.highest = std::max(prompt.highest, CrossPerplexity(completion));
    }
  }
  std::sort(prompts.begin(), prompts.end(), [](const AnsweredPrompt& a, const AnsweredPrompt& b) {
    return std::tuple(b.faults, b.highest, a.index) < std::tuple(a.faults, a.highest, b.index);
  });
  return prompts;
}

std::string Card(const Answer& answer, const Results& results) {
  const CompletionResult& completion = *answer.completion;
  std::string facts = absl::StrCat(completion.tokens, completion.tokens == 1 ? " token" : " tokens",
                                   completion.stopped ? "" : ", cut off");
  if (const double value = CrossPerplexity(completion); value > 0) {
    facts += ", cross perplexity " + FormatCrossPerplexity(value);
  }
  std::string flags;
  for (const RegisteredMetric& metric : results.answer_metrics) {
    if (HasFault(metric, completion)) flags += Flag(metric.style.fault->verb);
  }
  if (completion.empty) flags += Flag("empty");
  return AnswerCard(*answer.variant, results, flags, facts, completion.text);
}

ListedSample ListedCompletion(const AnsweredPrompt& prompt, const SourceResult& source,
                              const Results& results) {
  std::string summary;
  for (const RegisteredMetric& metric : results.answer_metrics) {
    const auto count = std::ranges::count_if(
        prompt.answers, [&](const Answer& answer) { return HasFault(metric, *answer.completion); });
    if (count > 0) summary += Flag(absl::StrCat(count, " ", metric.style.fault->adjective));
  }
  if (prompt.empty > 0) summary += Flag(absl::StrCat(prompt.empty, " empty"));
  if (prompt.highest > 0) {
    summary += " " + Element("span", "note", "up to " + FormatCrossPerplexity(prompt.highest));
  }
  std::string cards;
  for (const Answer& answer : prompt.answers) cards += Card(answer, results);
  return {absl::StrCat("#", prompt.index + 1), source.prompts[prompt.index], summary, cards};
}

}  // namespace

std::string CompletionsSection(const Results& results, size_t bytes) {
  std::string html;
  for (const SourceResult& source : results.sources) {
    if (source.kind != SourceKind::kPrompts) continue;
    const std::vector<AnsweredPrompt> prompts = WorstFirst(results, source);
    html += TextElement("h3", "", SourceTitle(source)) +
            SampleList(
                prompts.size(),
                [&](size_t rank) { return ListedCompletion(prompts[rank], source, results); },
                bytes / results.variants.front().prompts.size(), "completions.csv");
  }
  if (html.empty()) return "";
  return "<p>Worst first: by how many of a prompt's completions are flagged, and then by the "
         "highest cross perplexity among them. A prompt has the same number in "
         "completions.csv.</p>\n" +
         html;
}

}  // namespace winnow
