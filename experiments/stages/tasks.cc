// Tasks: each variant's answers, and the checkers' marks for them.

#include "eval/generations.h"
#include "experiments/stages/stages.h"
#include "io/file_name.h"

namespace winnow {
namespace {

std::string FileOf(const TaskSource& source) {
  return "tasks/" + FileNameFor(source.name()) + "/generations.jsonl";
}

GenerationOptions OptionsFor(const TaskSource& source, const Experiment& experiment,
                             int max_length) {
  GenerationOptions options = experiment.generation;
  options.max_new_tokens = source.spec.max_new_tokens;
  options.max_length = max_length;
  return options;
}

std::vector<Completion> Answer(Run& run, const RunVariant& variant, const TaskSource& source,
                               const std::vector<Prompt>& prompts, const AnswerCutter& cutter) {
  GenerationOptions options =
      OptionsFor(source, run.experiment, variant.comparable() ? run.opened.context : 0);
  const AnswerBounds& bounds = source.spec.bounds;
  if (!bounds.stop.empty()) options.has_ended = std::bind_front(&AnswerCutter::HasEnded, &cutter);
  // An outside grader gets all that it needs from the file, and can return its rows with a score.
  Json labels = LabelsOf(prompts);
  for (Json& row : labels) row.update({{"variant", variant.result.name}, {"task", source.name()}});
  const auto add_answer = [&](size_t i, const Completion& completion) {
    return Json{{"final", cutter.Cut(prompts[i].ids, completion.ids).text}};
  };
  return run.Complete(variant, FileOf(source), IdsOf(prompts), options, labels,
                      {{bounds.stop, bounds.keep_reasoning}, add_answer});
}

void MarkAnswers(const TaskSource& source, const std::vector<Prompt>& prompts,
                 const std::vector<Completion>& completions, const AnswerCutter& cutter,
                 VariantResult& result) {
  for (size_t checker = 0; checker < source.checkers().size(); ++checker) {
    std::vector<TaskResult>& marked = result.tasks[source.ResultFor(checker).name];
    for (size_t i = 0; i < prompts.size(); ++i) {
      const TaskAnswer answer = cutter.Cut(prompts[i].ids, completions[i].ids);
      const Mark mark = source.Check(checker, source.tasks.items[i], answer);
      marked.push_back({mark.score, mark.found, checker == 0 ? answer.text : "",
                        static_cast<int>(completions[i].ids.size()), completions[i].stopped});
    }
  }
}

void AnswerTasks(Run& run, RunVariant& variant) {
  const auto& encoded = run.TasksOf(variant).checked;
  for (const TaskSource& source : run.opened.tasks.checked()) {
    const std::string& name = source.name();
    if (variant.model ? !encoded.contains(name) : !variant.outside->answers.contains(name))
      continue;
    const std::vector<Prompt>& prompts = encoded.at(name);
    const AnswerCutter cutter(source.spec.bounds,
                              run.opened.TokenizerOwner(variant.result.name).codec());
    MarkAnswers(source, prompts,
                variant.model ? Answer(run, variant, source, prompts, cutter)
                              : variant.outside->answers.at(name),
                cutter, variant.result);
    if (&variant != &run.original()) continue;
    if (source.checkers().empty()) {
      Note(Concat("the answers to grade will be in ", run.folder.path() / kVariantsFolder, "/*/",
                  FileOf(source)));
    }
    for (size_t checker = 0; checker < source.checkers().size(); ++checker)
      run.results.sources.push_back(source.ResultFor(checker));
  }
}

void CostOfAnsweringTasks(RunEstimate& estimate, const VariantEstimate& variant) {
  constexpr int64_t kRecordBytes = 16;  // for each token, as an id and as text
  for (const TaskSource& source : estimate.opened.tasks.checked()) {
    if (!variant.tasks.checked.contains(source.name())) continue;
    const std::vector<Tokens> prompts = IdsOf(variant.tasks.checked.at(source.name()));
    const GenerationOptions options =
        OptionsFor(source, estimate.opened.experiment, variant.context);
    variant.model.Generate(prompts, options);
    estimate.total.disk_bytes +=
        AnsweredTokens(prompts, options, variant.context).all * kRecordBytes;
  }
}

}  // namespace

const VariantStage kAnswerTasks = {AnswerTasks, CostOfAnsweringTasks};

}  // namespace winnow
