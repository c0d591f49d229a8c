#pragma once

#include "checkpoint/checkpoint.h"
#include "checkpoint/plan/plan.h"

namespace winnow {

inline constexpr const char* kPlanFile = "winnow-plan.json";
inline constexpr const char* kPlanFolder = "winnow-plan";  // beside kPlanFile, for its weights
inline constexpr const char* kPlanTensorsFile = "winnow-plan/tensors.safetensors";
inline constexpr const char* kPlanExportFolder = "winnow-plan/checkpoint";

// Where a stored plan finds the experts that were computed for it.
enum class FittedIn {
  kTensors,         // in its own file of tensors
  kWrittenTensors,  // in its own file of tensors, which has already been written
  kCheckpoint,      // in the export beside it, which would otherwise hold them twice
  kOwnExport,       // in an export of the plan that has already been written to kPlanExportFolder
};

// Writes FOLDER/winnow-plan.json. The plan's tensors go in a subfolder, where no loader mistakes
// them for weights. If the plan relies on fitted experts in the export beside it, returns the
// metadata that ties those shards to the plan; otherwise returns no metadata.
Metadata WritePlan(const Plan& plan, const ModelConfig& config, const Path& folder,
                   FittedIn place = FittedIn::kTensors);

// Returns placeholder metadata that takes as much header room as any export's metadata can.
Metadata LongestExportMetadata();
// Returns the total bytes of the tensors that WritePlan() writes.
int64_t PlanTensorBytes(const Plan& plan, FittedIn place);

// Returns the name of a layer's router in a plan's file of tensors.
std::string RouterKey(int layer);
// Returns the name, in a plan's file of tensors, of the tensor `name` of an expert in Plan::stored.
// `group` indexes the layer's planned experts.
std::string StoredKey(int layer, size_t group, const std::string& name);
// Returns a layer's narrowed shared expert, if it has one, as a plan's file of tensors holds it.
NamedTensors SharedInPlan(int layer, const LayerPlan& plan);

// Reads a stored or hand-written plan, and validates it for a model of this shape.
Plan ReadPlan(const Path& path, const ModelConfig& config);
// Returns whether a plan's file merges, narrows or refits anything, without reading its weights.
bool ComputesWeights(const Path& path);
// Throws an InputError if the plan holds weights that were computed for another model.
void RequireOwnModel(const Plan& plan, const Checkpoint& checkpoint);

// Returns whether a plan's file has a use of its own for this top-level key.
bool IsPlanKey(const std::string& key);

}  // namespace winnow
