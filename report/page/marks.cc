#include <algorithm>
#include <numeric>

#include "io/concat.h"
#include "report/page/html.h"
#include "report/page/page.h"
#include "report/page/sample_list.h"

namespace winnow {
namespace {

bool HasAnswers(const SourceResult& source) {
  return source.kind == SourceKind::kTasks && !source.prompts.empty();
}

// Returns the tasks' indices, by the score that the variants lost there against the original.
std::vector<size_t> MostLostFirst(const Results& results, const SourceResult& source) {
  const auto& original = results.variants.front().tasks;
  std::vector<double> lost(source.ids.size());
  for (const VariantResult& variant : results.variants) {
    if (!variant.tasks.contains(source.name) || !original.contains(source.name)) continue;
    for (size_t i = 0; i < lost.size(); ++i)
      lost[i] += original.at(source.name)[i].score - variant.tasks.at(source.name)[i].score;
  }
  std::vector<size_t> order(lost.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return lost[i]; });
  return order;
}

ListedSample ListedMark(size_t index, const SourceResult& source, const Results& results) {
  ListedSample sample{source.ids[index],
                      Concat(source.prompts[index], "\n\nReference: ", source.references[index])};
  int wrong = 0;
  for (const VariantResult& variant : results.variants) {
    if (!variant.tasks.contains(source.name)) continue;
    const TaskResult& mark = variant.tasks.at(source.name)[index];
    wrong += mark.score == 0 ? 1 : 0;
    sample.cards_html +=
        AnswerCard(variant, results, mark.score == 0 ? Flag("wrong") : "",
                   Concat("score ", mark.score, mark.found.empty() ? "" : " for " + mark.found,
                          mark.stopped == false ? ", cut off" : ""),
                   mark.text);
  }
  if (wrong > 0) sample.notes_html = Flag(Concat(wrong, " wrong"));
  return sample;
}

}  // namespace

std::string MarksSection(const Results& results, size_t bytes) {
  std::string html;
  for (const SourceResult& source : results.sources) {
    if (!HasAnswers(source)) continue;
    const std::vector<size_t> order = MostLostFirst(results, source);
    html += TextElement("h3", "", SourceTitle(source)) +
            SampleList(
                order.size(), [&](size_t rank) { return ListedMark(order[rank], source, results); },
                bytes / std::ranges::count_if(results.sources, HasAnswers), "marks.csv");
  }
  if (html.empty()) return "";
  return "<p>First come the tasks on which the variants lost most against the original. An answer "
         "is shown as its checker saw it, without reasoning or anything after a stop "
         "string.</p>\n" +
         html;
}

}  // namespace winnow
