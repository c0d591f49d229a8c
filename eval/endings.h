// How likely a model finds each of several ways to go on from a context.
#pragma once

#include "engine/pass.h"
#include "text/dataset.h"

namespace winnow {

// Returns a row for each ending, with the context as its prompt, split as lm-evaluation-harness
// splits them: white space at the end of the context moves to the ending, and the ending's ids are
// those that the joined text has beyond the context's own. An empty context becomes the codec's
// start token, which is never added twice. Throws an InputError if an ending adds no token.
std::vector<Row> EncodeEndings(const std::string& context, const std::vector<std::string>& endings,
                               bool add_special_tokens, Codec& codec);

// How a model finds each row's completion. Both tensors are [rows], on the CPU.
struct EndingScores {
  Tensor log_likelihoods;  // float64
  Tensor greedy;           // bool: whether greedy decoding would give the completion
};

// Scores each row's completion. A row's last token never goes through the
// model, so a row may be one token longer than the model's context, and consecutive rows that
// differ only in that token share one forward pass.
EndingScores ScoreEndings(Decoder& decoder, const std::vector<Row>& rows, const std::string& label,
                          const Savepoint& savepoint);

}  // namespace winnow
