// Calibrating a model's block for multi-token prediction (MTP), and cutting it to a plan's shape.
// Each function does nothing for a model that has no such block with experts, or one that winnow
// cannot run. If running the block fails, as on a NaN, they only warn: the model is still of use.
#pragma once

#include "strategy/planning.h"

namespace winnow {

// Returns whether the model has an MTP block with experts that winnow can run.
bool RunsMtp(const Checkpoint& model);

// Adds to each source's statistics how much each of the block's experts adds to its output: the sum
// of gate times output norm. It takes one more pass through the model, over a part of each source.
void CalibrateMtp(const std::shared_ptr<const Checkpoint>& model,
                  std::span<const CalibrationData> data, const Runtime& runtime,
                  Statistics& statistics);

// Sets Plan::mtp, if the plan changes the number or the width of the router's experts. It keeps the
// experts that add most, equally many in each of the router's groups, and in each the neurons that
// add most. It leaves the plan alone if `inputs` has neither the block's statistics nor data.
void ChooseMtpExperts(Plan& plan, const PlanInputs& inputs);

// If `inputs` has data, measures how often the block's draft agrees with the model, before and
// after the plan. It says so, and records it in the provenance.
void MeasureMtp(Plan& plan, const PlanInputs& inputs);

}  // namespace winnow
