// The work of the commands, on open models and with its results in memory. Of a request, the model
// and the output are ignored. Call these within RunInContext(). If one is interrupted, the same
// call goes on from the work that it saved.
#pragma once

#include "commands/commands.h"
#include "commands/in_memory/open_model.h"
#include "eval/endings.h"

namespace winnow {

// Collects the named `statistics` and those that the `methods` need. If both are empty, that means
// every method. `model` must have no plan.
Statistics CalibrateInMemory(const OpenModel& model, std::vector<SourceSpec> data,
                             std::vector<std::string> methods,
                             const std::vector<std::string>& statistics, uint64_t seed);
// Writes statistics as `winnow calibrate` does, with its checks of the output.
void SaveStatistics(const Statistics& statistics, const Path& path, bool force);

// Returns a variant. If `model` has a plan, the request must be for a repair alone. `recipe` is
// what the model card says on how the variant was made, as Markdown.
OpenModel CompressInMemory(const OpenModel& model, CompressRequest request,
                           std::vector<SourceSpec> data, uint64_t seed, const std::string& recipe);

// Returns a list with the GenerationRecord() of each prompt. A completion also ends at any of the
// `stop` strings, and its text is cut there.
Json GenerateInMemory(const OpenModel& model, const GenerateRequest& request,
                      const std::vector<std::string>& stop, uint64_t seed);

// What `winnow score` writes and prints, as tensors on the CPU.
struct HeldScores {
  Json summary;
  NamedTensors rows;       // each field of WriteScores(): [rows], with NaN for a null
  NamedTensors per_token;  // if asked for: [tokens], of all rows one after another
};
// `reference` may be null.
HeldScores ScoreInMemory(const OpenModel& model, const OpenModel* reference,
                         const ScoreRequest& request, uint64_t seed);

// Scores each pair's second list of ids as the continuation of its first, as ScoreEndings() does.
// Neither may be empty.
EndingScores ScoreContinuations(const OpenModel& model,
                                const std::vector<std::pair<Tokens, Tokens>>& pairs);

// Returns, for each of the request's rows, the final hidden states [tokens, hidden] or the logits
// [tokens, vocabulary], on the CPU. Nothing is saved for resuming.
std::vector<Tensor> OutputsInMemory(const OpenModel& model, const ScoreRequest& request,
                                    bool logits, uint64_t seed);

}  // namespace winnow
