// The quick trial by which a strategy that narrows compares shapes.
#pragma once

#include "strategy/model_runner.h"
#include "strategy/planning.h"

namespace winnow {

// How much of the calibration data and of the model the trial takes.
struct TrialSize {
  struct Layer {
    int index;
    double share;  // of all MoE layers, that it stands for
  };

  TrialSize(const ModelConfig& config, int64_t available);

  int64_t held_out;           // the tokens that each candidate is measured on
  int64_t fitted;             // the tokens that it is narrowed on
  std::vector<Layer> layers;  // those that are narrowed, ascending
};

// Does the work of ModelRunner::CompareShapes().
ModelRunner::ShapeLosses TryShapes(std::span<const Proposal> candidates, const Narrowing& narrowing,
                                   uint64_t seed, const PlanInputs& inputs,
                                   const Savepoint& savepoint);

}  // namespace winnow
