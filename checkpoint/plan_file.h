#pragma once

#include "checkpoint/plan.h"

namespace winnow {

inline constexpr const char* kPlanFile = "winnow-plan.json";
inline constexpr const char* kPlanTensorsFile = "winnow-plan/tensors.safetensors";

// Writes FOLDER/winnow-plan.json. Permutations and fitted tensors go in a subfolder, where no
// loader takes them for weights.
void WritePlan(const Plan& plan, const ModelConfig& config, const Path& folder);

// Reads a stored or hand-written plan, and validates it for a model of this shape.
Plan ReadPlan(const Path& path, const ModelConfig& config);

}  // namespace winnow
