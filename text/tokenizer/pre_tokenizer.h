#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace winnow {

// The stage that cuts text into words, which merges do not cross.
class PreTokenizer {
 public:
  // Takes a piece of text, which is never empty and lasts only for the call.
  using Sink = std::function<void(std::string_view)>;
  // Turns one piece into any number of pieces.
  using Splitter = std::function<void(std::string_view, const Sink&)>;

  // `stage` is the "pre_tokenizer" of tokenizer.json, and may be null.
  explicit PreTokenizer(const Json& stage);

  // Gives the words of `text` in order, spelt as in the vocabulary. `text` must be valid UTF-8 and
  // not empty.
  void Split(std::string_view text, const Sink& word) const { SplitFrom(0, text, word); }

 private:
  void SplitFrom(size_t step, std::string_view text, const Sink& word) const;

  std::vector<Splitter> steps_;
};

}  // namespace winnow
