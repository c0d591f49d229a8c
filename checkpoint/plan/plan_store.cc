#include "checkpoint/plan/plan_store.h"

#include "checkpoint/plan/draft.h"
#include "checkpoint/plan/export.h"
#include "checkpoint/plan/plan_file.h"

namespace winnow {
namespace {

// The draft has a place for every expert and router, so a layer that the refit left as it was is
// stored like the others.
Plan AllFromDraft(const Variant& variant, const Draft& draft) {
  Plan plan = variant.plan();
  for (auto& [layer, own] : plan.layers) {
    own.router = draft.RouterAt(variant.checkpoint(), layer);
    for (int expert = 0; expert < std::ssize(own.experts); ++expert) {
      const std::vector<int> sources = SourcesOf(own.experts[expert]);
      own.experts[expert] = Fitted{sources};
      plan.stored[layer][sources[0]] = draft.ExpertAt(layer, expert);
    }
  }
  return plan;
}

}  // namespace

void StorePlan(const Plan& plan, const std::shared_ptr<const Checkpoint>& checkpoint,
               const Path& folder, const Runtime& runtime) {
  const ModelConfig& config = checkpoint->config();
  for (const char* earlier : {kPlanFile, kPlanTensorsFile, kPlanExportFolder})
    remove_all(folder / earlier);
  if (!plan.draft) {
    WritePlan(plan, config, folder);
    return;
  }
  const Variant variant(checkpoint, plan);
  const Draft& draft = *plan.draft;
  if (draft.destination() == Destination::kPlan) {
    draft.Finish(variant, {{"format", "pt"}}, HostMemory(runtime));
    draft.LinkInto((folder / kPlanTensorsFile).parent_path());
    WritePlan(AllFromDraft(variant, draft), config, folder, FittedIn::kWrittenTensors);
  } else {
    Export(variant, draft.destination() == Destination::kStock ? Layout::kStock : Layout::kCompact,
           folder / kPlanExportFolder, runtime);
    WritePlan(variant.plan(), config, folder, FittedIn::kOwnExport);
  }
}

}  // namespace winnow
