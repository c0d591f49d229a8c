#include "experiments/stages/stages.h"

namespace winnow {
namespace {

// One variant takes all these steps before the next does, since one model is loaded at a time.
template <const VariantStage&... kSteps>
Stage ForEachVariant() {
  return {[](Run& run) {
            for (RunVariant& variant : run.variants) (kSteps.run(run, variant), ...);
          },
          [](RunEstimate& estimate) {
            for (const VariantEstimate& variant : estimate.variants)
              (kSteps.cost(estimate, variant), ...);
          }};
}

}  // namespace

const std::vector<Stage>& Stages() {
  static const std::vector<Stage> kStages = {
      kAddVariants,
      ForEachVariant<kAnswerPrompts, kScoreText, kScoreChoices, kAnswerTasks, kAnswerQuestions>(),
      ForEachVariant<kScoreAnswers>(), kJudgeAnswers, kProjectExperts};
  return kStages;
}

}  // namespace winnow
