#pragma once

#include <cstdint>
#include <functional>

#include "io/token.h"
#include "ops/sampling.h"

namespace winnow {

// How Generate() chooses tokens, and when it ends a completion.
struct GenerationOptions {
  int max_new_tokens = 256;
  int max_length = 0;  // of a prompt with its completion; the model's context when 0
  Sampling sampling;
  int batch = 0;             // sequences at once; chosen from the device and its memory when 0
  bool ignore_stop = false;  // go on past a stop token
  // If set, it is asked after each token whether the completion of a prompt is finished.
  std::function<bool(const Tokens& prompt, const Tokens& completion)> has_ended;
};

// The tokens that a model generated for one prompt.
struct Completion {
  Tokens ids;  // with the stop token, if it stopped
  bool stopped =
      false;  // whether a stop token or `has_ended` ended it, and not a limit on its length
};

}  // namespace winnow
