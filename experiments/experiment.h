#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibration/strategy.h"
#include "experiments/data_source.h"

namespace winnow {

// One method at one ratio.
struct VariantSpec {
  std::string name;  // "reap-25", which is also its folder
  Method method;
  double ratio = 0;
  std::string ratio_place;  // in the config, for errors
  bool save = false;
};

// A checkpoint that this run does not make.
struct OutsideSpec {
  std::string name;
  std::string model;
};

// An experiment's config, with its defaults filled in and its paths absolute.
struct Experiment {
  std::string model;

  uint64_t seed = 0;
  std::string date;  // empty if the config gives none

  std::vector<SourceSpec> calibration;

  std::vector<Method> methods;
  std::vector<double> ratios;
  std::vector<VariantSpec> variants;  // by ratio, then by method
  Layout layout = Layout::kStock;     // of those that are saved

  Path prompts;  // empty for a run that generates nothing
  std::optional<SourceSpec> text;
  GenerationOptions generation;
  std::vector<OutsideSpec> compare;
};

inline constexpr const char* kOriginal = "original";

// Opens no model and no data.
Experiment ReadExperiment(const Path& file, const std::vector<std::string>& overrides);

// As YAML that ReadExperiment() reads back to the same experiment, from any folder.
std::string ResolvedConfig(const Experiment& experiment);

}  // namespace winnow
