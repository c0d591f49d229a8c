#pragma once

#include <map>
#include <vector>

#include "experiments/answer_metrics.h"
#include "experiments/outside_answers.h"
#include "experiments/tasks.h"
#include "report/results/grades.h"

namespace winnow {

// Names within a run's folder.
inline constexpr const char* kCheckpointsFolder = "checkpoints";
inline constexpr const char* kVariantsFolder = "variants";
inline constexpr const char* kResolvedConfigFile = "resolved-config.yaml";
// The statistic behind the saliency that the report shows for every method.
inline constexpr const char* kSaliency = "gated-norm";

// An opened entry of the config's `compare`: a model with its tasks, a plan, or a file's answers.
struct Outside {
  OutsideSpec spec;
  std::optional<NamedModel> model;
  bool same_tokens = true;  // whether its token ids mean the same as the original's
  EncodedTasks encoded;
  std::optional<Plan> plan;
  std::string plan_hash;
  Answers answers;
};

// An experiment with its models and data opened, and with every check made that needs no long work.
// Making one writes nothing and downloads no weights.
struct OpenedExperiment {
  OpenedExperiment(const RunRequest& request, Settings given);

  // Returns the original, the models under `compare`, and the judge if it is a separate model.
  std::vector<NamedModel*> Models();
  // Returns the model whose tokenizer and chat template serve the variant called `name`.
  NamedModel& TokenizerOwner(const std::string& name);
  // Returns the model whose tokenizer and chat template serve the depth study's judge.
  NamedModel& TokenizerOwnerOfJudge() {
    return judge ? *judge : TokenizerOwner(experiment.depth->judge);
  }

  // Returns the statistics that calibration must collect, or none if the run does not calibrate.
  std::set<std::string> WantedStatistics() const;

  // Returns the ratio at which experiment.variants[index] competes.
  double RatioOf(size_t index);
  // Downloads the weights if necessary, and makes exact the budgets that count their bytes.
  void SettleBudgets();

  Experiment experiment;
  Path folder;
  Settings settings;  // with the run's seed and date
  NamedModel model;
  std::vector<Budget> budgets;   // for each of experiment.variants
  std::vector<Outside> outside;  // for each of experiment.compare
  int context;                   // the shortest among the models with the original's tokens
  Tasks tasks;
  EncodedTasks encoded;                                     // for the original
  std::map<uint64_t, std::vector<DataSource>> calibration;  // by seed
  std::vector<DataSource> text;
  std::optional<NamedModel> judge;
  CorrectnessScores scores;          // the user's own, for the depth study
  std::vector<GradedSource> grades;  // from outside graders
  std::vector<RegisteredMetric> answer_metrics = DescribeAnswerMetrics();
  std::vector<std::string> warnings;  // those that belong in the report too
};

}  // namespace winnow
