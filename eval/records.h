// The JSON Lines files of generations and of scores.
#pragma once

#include <span>

#include "eval/scoring.h"
#include "model/generation.h"

namespace winnow {

// Rows of prompt_ids, completion_ids, prompt, completion and stopped, which ReadRows() reads. The
// prompt's text keeps its special tokens, and the completion's does not.
void WriteGenerations(const Path& path, std::span<const Tokens> prompts,
                      const std::vector<Completion>& completions, Codec& codec);
std::vector<Completion> ReadCompletions(const Path& path);
// Each prompt with its completion, ready to be scored.
std::vector<Row> Completed(std::span<const Tokens> prompts,
                           const std::vector<Completion>& completions);

// Scores the rows into a file of tokens, nll, perplexity, entropy, min_k and min_k_pp; with a
// reference also kl, jsd and top1; and with `per_token` the values behind them.
void WriteScores(const Path& path, Decoder& decoder, const std::vector<Row>& rows,
                 const ScoringOptions& options, bool per_token = false);

// Of each row of a scores file.
std::vector<std::optional<double>> ReadPerplexities(const Path& path);
// The rows, the tokens, and the means over all tokens of a scores file, under the same keys.
Json SummarizeScores(const Path& path);

}  // namespace winnow
