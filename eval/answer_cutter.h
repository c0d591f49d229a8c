// Which part of a completion is the answer: what follows the reasoning, up to a stop string.
#pragma once

#include <span>

#include "strategy/checker.h"
#include "text/codec.h"

namespace winnow {

// Where the answers to a source of tasks begin and end.
struct AnswerBounds {
  std::vector<std::string> stop;  // none is empty; one within the reasoning does not count
  bool keep_reasoning = false;
};

class AnswerCutter {
 public:
  // `codec` must have a tokenizer, and outlive the cutter.
  AnswerCutter(AnswerBounds bounds, Codec& codec) : bounds_(std::move(bounds)), codec_(codec) {}

  // Returns the answer in `completion`. It is empty if the reasoning never ends. The `prompt` may
  // have opened the reasoning.
  TaskAnswer Cut(std::span<const Token> prompt, std::span<const Token> completion) const;
  // Returns whether the answer has reached a stop string. It looks only near the end, so call it
  // after every token.
  bool HasEnded(std::span<const Token> prompt, std::span<const Token> completion) const;

 private:
  std::string Text(std::span<const Token> ids, bool skip_special_tokens = false) const;
  size_t FirstStop(const std::string& text) const;
  TaskAnswer AfterReasoning(std::span<const Token> prompt, std::span<const Token> completion) const;

  AnswerBounds bounds_;
  Codec& codec_;
};

}  // namespace winnow
