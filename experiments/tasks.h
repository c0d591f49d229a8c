// What an experiment asks of every model, apart from reading held-out text.
#pragma once

#include <map>

#include "experiments/choice_source.h"
#include "experiments/config/experiment.h"
#include "experiments/task_source.h"
#include "text/question_graph.h"

namespace winnow {

// The prompts of one source, which every variant answers.
struct PromptSource {
  SourceSpec spec;
  std::vector<Prompt> prompts;  // in the original's tokens
  bool is_text = true;          // none of them was given as token ids
  int max_new_tokens = 0;
};

// The tasks in one model's own tokens. The maps are keyed by the name of a source.
struct EncodedTasks {
  std::map<std::string, std::vector<Tokens>> prompts;
  std::map<std::string, std::vector<Row>> choices;
  std::map<std::string, std::vector<Prompt>> checked;  // the sources under `evaluate.tasks`
  std::vector<Tokens> questions;
};

// An experiment's prompts, multiple-choice items, checked tasks and depth questions.
class Tasks {
 public:
  // Reads and checks the files. A prompt must leave room for an answer within `context`.
  Tasks(const Experiment& experiment, NamedModel& original, int context);

  const std::vector<PromptSource>& prompts() const { return prompts_; }
  const std::vector<ChoiceSource>& choices() const { return choices_; }
  const std::vector<TaskSource>& checked() const { return checked_; }
  const QuestionGraph& graph() const { return graph_; }  // empty without a depth study

  // Returns the tasks in one model's tokens. A model with the `same_tokens` as the original gets
  // the original's prompts unchanged. Any other gets only the sources of prompts that are text, in
  // its own chat template.
  EncodedTasks Encode(Codec& codec, const ModelConfig& config, bool same_tokens) const;

 private:
  uint64_t seed_;
  int context_;
  std::vector<PromptSource> prompts_;
  std::vector<ChoiceSource> choices_;
  std::vector<TaskSource> checked_;
  std::string graph_file_;
  QuestionGraph graph_;
};

}  // namespace winnow
