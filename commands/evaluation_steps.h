// The steps of generating and scoring that are the same whether the result goes to a file or stays
// in memory.
#pragma once

#include "commands/commands.h"
#include "eval/scoring.h"
#include "experiments/named_model.h"

namespace winnow {

// Reads the request's prompts. Throws an InputError if they or the options are not valid, or if the
// work cannot fit in the memory.
std::vector<Prompt> PromptsToComplete(const GenerateRequest& request, NamedModel& model,
                                      const Settings& settings);

// Reads the request's rows. Throws an InputError unless both models can score them within the
// memory. `reference` may be null.
std::vector<Row> RowsToScore(const ScoreRequest& request, NamedModel& model, NamedModel* reference,
                             uint64_t seed);
// Returns what the scores depend on, apart from the models.
Json InputsOf(const ScoreRequest& request, const std::vector<Row>& rows);
// Scores the rows, and writes the scores to `out` as WriteScores() does. The two models share the
// runtime's memory. `reference` may be null.
void ScoreInto(const Path& out, const std::vector<Row>& rows, const ScoreRequest& request,
               const Variant& variant, const Variant* reference, Runtime runtime,
               const Savepoint& savepoint);

}  // namespace winnow
