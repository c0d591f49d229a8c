// The stages of a run. Each has its work and the estimate of that work side by side, in its file.
#pragma once

#include "eval/scoring.h"
#include "experiments/stages/run.h"
#include "experiments/stages/run_estimate.h"
#include "report/analysis/analysis.h"

namespace winnow {

// A step that a run takes once.
struct Stage {
  void (*run)(Run&);           // leaves what it measures in the run's results
  void (*cost)(RunEstimate&);  // adds what run() will take, with no need of any weights
};

// A step that each variant takes, the original first. It skips a variant that cannot take part.
struct VariantStage {
  void (*run)(Run&, RunVariant&);
  void (*cost)(RunEstimate&, const VariantEstimate&);
};

// Returns all stages, in their order.
const std::vector<Stage>& Stages();

// Calibrates, plans and saves the compressed variants, and adds them and the outside ones.
extern const Stage kAddVariants;
// Has a variant answer the prompts.
extern const VariantStage kAnswerPrompts;
// Scores the held-out text with a variant, and compares its distributions with the original's.
extern const VariantStage kScoreText;
// Scores the multiple-choice items with a variant.
extern const VariantStage kScoreChoices;
// Has a variant answer the tasks, and marks its answers.
extern const VariantStage kAnswerTasks;
// Has a variant answer the depth study's questions.
extern const VariantStage kAnswerQuestions;
// The original scores a variant's answers to the prompts, and the registered metrics measure them.
extern const VariantStage kScoreAnswers;
// Gives each answer of the depth study a score for its correctness.
extern const Stage kJudgeAnswers;
// Puts every variant's experts on the principal components of the original's.
extern const Stage kProjectExperts;

// Throws an InputError if the run would have to replace a saved checkpoint that the user has
// changed. Call it before any long work, and before the earlier results are removed.
void RequireCheckpointsReplaceable(Run& run);

// Writes the model card of each saved checkpoint again, with the run's config and results.
void AddResultsToCards(Run& run, const Analysis& analysis);

// The original's final hidden states on some rows, for other variants to be compared with. The
// states are an output of the run, stored in `subfolder` of the original's files.
class StoredOriginal {
 public:
  StoredOriginal(Run& run, const std::string& subfolder, const std::vector<Row>& rows);

  const States& states() const { return states_; }
  // Returns the original as the reference for scoring `variant`.
  Reference For(const RunVariant& variant) const;

 private:
  Run& run_;
  States states_;
};

}  // namespace winnow
