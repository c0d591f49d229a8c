#pragma once

#include <vector>

#include "experiments/experiment.h"

namespace winnow {

inline constexpr const char* kCheckpointsFolder = "checkpoints";

// An experiment with its models and data opened, and all checked that can be before any long work.
// Making one writes nothing and downloads no weights.
struct Job {
  Job(const RunRequest& request, Settings given);

  // Throws an InputError if a model cannot fit. It needs the weights.
  void CheckMemory();
  // What the run will do, in a few lines.
  std::string Describe() const;

  Experiment experiment;
  Path folder;
  Settings settings;  // with the run's seed and date
  NamedModel model;
  std::vector<int> keep;  // experts per layer, for each of experiment.variants
  std::vector<DataSource> calibration;
  std::vector<Tokens> prompts;
  std::optional<DataSource> text;
  std::vector<NamedModel> outside;  // for each of experiment.compare
};

}  // namespace winnow
