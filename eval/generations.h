// The JSON Lines files of generations.
#pragma once

#include <span>

#include "engine/generation.h"
#include "text/dataset.h"

namespace winnow {

// Returns `labels`, which is an object or null, with the fields prompt_ids, completion_ids, prompt,
// completion and stopped, which ReadRows() can read. The prompt's text keeps its special tokens,
// and the completion's does not.
Json GenerationRecord(const Tokens& prompt, const Completion& completion, Codec& codec,
                      Json labels);
// Writes a line with the GenerationRecord() of each prompt. `labels`, if given, has an object of
// further fields for each line. Only rank 0 writes.
void WriteGenerations(const Path& path, std::span<const Tokens> prompts,
                      const std::vector<Completion>& completions, Codec& codec,
                      const Json& labels = {});
// Reads the completions from a file that WriteGenerations() wrote.
std::vector<Completion> ReadCompletions(const Path& path);
// Joins each prompt with its completion into a row that can be scored.
std::vector<Row> Completed(std::span<const Tokens> prompts,
                           const std::vector<Completion>& completions);

}  // namespace winnow
