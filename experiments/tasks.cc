#include "experiments/tasks.h"

#include "eval/depth.h"
#include "eval/multiple_choice.h"

namespace winnow {

Tasks::Tasks(const Experiment& experiment, NamedModel& original, int context)
    : seed_(SeedFor(experiment.seed, "tasks")), context_(context) {
  for (const SourceSpec& spec : experiment.prompts) {
    std::vector<Prompt> all =
        ReadPrompts(spec.data, original.codec(), context, {spec.samples, seed_});
    WarnIfFewer(spec.data, all.size(), spec.samples);
    const bool is_text =
        std::all_of(all.begin(), all.end(), [](const Prompt& one) { return one.text.has_value(); });
    prompts_.push_back({spec, std::move(all), is_text, experiment.generation.max_new_tokens});
  }
  choices_ = ReadChoiceSources(experiment.choices, seed_);
  for (const TaskSpec& spec : experiment.tasks) checked_.emplace_back(spec, seed_);
  if (!experiment.depth) return;
  const std::vector<DataSpec>& files = experiment.depth->files;
  graph_file_ = files[0].path;
  graph_ =
      files.size() == 1 ? ReadQuestionGraph(files[0]) : ReadDepthQa(files[0], files[1], files[2]);
}

EncodedTasks Tasks::Encode(Codec& codec, const ModelConfig& config, bool same_tokens) const {
  EncodedTasks encoded;
  for (const auto& [spec, prompts, is_text, max_new_tokens] : prompts_) {
    if (same_tokens) {
      encoded.prompts[spec.name] = IdsOf(prompts);
    } else if (is_text) {
      encoded.prompts[spec.name] =
          IdsOf(ReadPrompts(spec.data, codec, config.context, {spec.samples, seed_}));
    }
  }
  for (const auto& [spec, items] : choices_) {
    encoded.choices[spec.source.name] =
        EncodeChoices(items, spec.delimiter, spec.source.data.path, codec, config);
  }
  for (const TaskSource& source : checked_) {
    const DataSpec& data = source.spec.source.data;
    if (!codec.HasTokenizer())
      throw InputError(
          data,
          ": answers cannot be checked, since the model has no tokenizer.json or tiktoken.model");
    const auto is_ids = [](const TaskItem& item) { return Has(item.request, "prompt_ids"); };
    if (!same_tokens && std::ranges::any_of(source.tasks.items, is_ids)) continue;
    encoded.checked[source.name()] =
        EncodeTasks(source.tasks, data, codec, same_tokens ? context_ : config.context);
  }
  if (!graph_file_.empty()) {
    encoded.questions =
        AtPlace(graph_file_, [&] { return EncodeQuestions(graph_, codec, config); });
  }
  return encoded;
}

}  // namespace winnow
