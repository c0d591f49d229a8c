#include "experiments/task_source.h"

#include <absl/strings/str_join.h>

#include "calibration/plugins.h"
#include "experiments/config/tasks_config.h"
#include "io/progress.h"
#include "report/plot/escape.h"
#include "text/pattern.h"

namespace winnow {
namespace {

// Fills in what the config leaves open, as lm-evaluation-harness has it.
void AskAsGsm8k(TaskSpec& spec) {
  spec.benchmark = kGsm8k;
  if (spec.format.field_template.empty())
    spec.format.field_template = "Question: {{question}}\nAnswer:";
  if (spec.bounds.stop.empty()) spec.bounds.stop = {"Question:", "</s>", "<|im_end|>"};
  if (!spec.checkers) spec.checkers = {MakeChecker("gsm8k"), MakeChecker("gsm8k:match=strict")};
}

// Returns the name of the checker that suits all the references.
std::string CheckerFor(const std::vector<TaskItem>& items) {
  const auto matching = [](const char* expression) {
    return [pattern = Pattern::Python(expression)](const TaskItem& item) {
      return std::ranges::all_of(item.References(), [&](const std::string& reference) {
        return pattern.MatchesAt(reference, 0);
      });
    };
  };
  const auto other =
      std::ranges::find_if_not(items, matching(R"(\s*-?\$?[0-9][0-9,]*(\.[0-9]+)?\s*$)"));
  if (other == items.end()) return "final-number";
  if (std::ranges::all_of(
          items,
          matching(R"x(\[\]$|\s*[\[{][\s\S]*"name"\s*:[\s\S]*"(arguments|parameters)"\s*:)x")))
    return "tool-call";
  if (2 * std::ranges::count_if(items, matching(R"([-+$\s]*\d[-+\d.,eE\s]*$)")) >
      std::ssize(items)) {
    Warn(Concat(
        other->place, ": the reference ", Excerpt(other->reference),
        " is no plain number, so all answers must match as text; mend it, or set 'checker'"));
  }
  return "exact";
}

}  // namespace

TaskSource::TaskSource(TaskSpec given, uint64_t seed) : spec(std::move(given)) {
  const DataSpec& data = spec.source.data;
  if (spec.benchmark == kGsm8k || (spec.benchmark == kAnyBenchmark && LooksLikeGsm8k(data))) {
    AskAsGsm8k(spec);
  }
  tasks = ReadTasks(data, spec.format, {spec.source.samples, seed});
  if (!spec.checkers) spec.checkers = {MakeChecker(CheckerFor(tasks.items))};
  for (size_t checker = 0; checker < checkers().size(); ++checker) {
    for (const TaskItem& item : tasks.items) Check(checker, item, {});
  }
}

std::string TaskSource::Describe() const {
  return Concat(tasks.items.size(), tasks.items.size() == 1 ? " task" : " tasks",
                spec.benchmark == kGsm8k ? " in GSM8K's form" : "",
                spec.format.shots > 0 ? Concat(", ", spec.format.shots, "-shot") : "",
                ", with up to ", spec.max_new_tokens, " new tokens each");
}

SourceResult TaskSource::ResultFor(size_t checker) const {
  const std::string& marked_by = checkers().at(checker).spec;
  SourceResult result{.kind = SourceKind::kTasks,
                      .name = checker == 0 ? name() : name() + "/" + PrintableText(marked_by),
                      .description = Describe() + ", marked by " + marked_by,
                      .is_second_mark = checker > 0};
  for (const TaskItem& item : tasks.items) {
    result.ids.push_back(IdText(item.id));
    if (checker > 0) continue;
    result.prompts.push_back(item.text);
    result.references.push_back(absl::StrJoin(item.References(), " | "));
  }
  return result;
}

Mark TaskSource::Check(size_t checker, const TaskItem& item, const TaskAnswer& answer) const {
  const ChosenChecker& chosen = checkers().at(checker);
  std::optional<Mark> best;
  for (const std::string& reference : item.References()) {
    Mark mark;
    AtPlace(Concat(item.place, ": the checker ", NameOf(chosen.spec)), [&] {
      RunRegistered("checker", chosen.spec, "",
                    [&] { mark = chosen.object->Check(answer, reference); });
      if (!(mark.score >= 0 && mark.score <= 1))
        throw InputError("a score must be from 0 to 1, and it gave ", mark.score);
    });
    if (!best || mark.score > best->score) best = mark;
  }
  if (best) return *best;
  throw InputError(
      item.place,
      ": the task has no 'reference' or 'answer'; name its column with "
      "'fields: {reference: COLUMN}', or leave the marks to a grader with 'checker: none'");
}

}  // namespace winnow
