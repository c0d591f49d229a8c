// Completions that no variant of the run made in the original's tokens: another tool's file, or the
// text of a model with another tokenizer.
#pragma once

#include "experiments/tasks.h"

namespace winnow {

// Maps the name of a source to a completion for each of its prompts.
using Answers = std::map<std::string, std::vector<Completion>>;

// Reads the answers to the prompts of `sources`. A row's completion is `completion_ids`,
// `completion`, `response`, `output`, `answer` or a last turn by the assistant. A row answers the
// prompt that has its token ids, its text or its `id`; if no row has any, they are taken in order.
// `stopped` or `finish_reason` says whether a completion stopped; without either, text counts as
// stopped if it is shorter than the sources' limit. Throws an InputError if a prompt has no answer,
// unless `may_skip_sources` is set, none of its source has one, and another source is answered.
Answers ReadOutsideAnswers(const DataSpec& spec, const std::vector<PromptSource>& sources,
                           Codec& codec, bool may_skip_sources);

// Returns the completion as Generate() would have left it. It ends at its first stop token, or
// gains `stop` if it is empty or stopped without one, and is then cut to `limit` tokens.
Completion Conformed(Completion completion, const Tokens& stop_tokens, std::optional<Token> stop,
                     int64_t limit);

}  // namespace winnow
