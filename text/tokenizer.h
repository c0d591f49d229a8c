#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/files.h"
#include "io/token.h"

namespace winnow {

class Encoding;

// A BPE tokenizer, byte-level or SentencePiece-style, that gives the ids of the `tokenizers`
// library or, for Kimi's models, of `tiktoken`. The const methods are thread-safe.
class Tokenizer {
 public:
  // Reads the folder's tokenizer.json or, if it has none, its tiktoken.model. Throws an InputError
  // if it has neither, or if the file uses something unsupported.
  explicit Tokenizer(const Path& model_folder);
  ~Tokenizer();
  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;

  // Returns the ids of `text`. `add_special_tokens` adds the tokens that go around a sequence, such
  // as BOS; special tokens written in `text` are recognised either way. Throws an InputError if
  // `text` is not UTF-8.
  Tokens Encode(std::string_view text, bool add_special_tokens) const;

  // Returns the text of `ids` as valid UTF-8: broken bytes become U+FFFD. Unknown ids are skipped.
  std::string Decode(std::span<const Token> ids, bool skip_special_tokens) const;

  // The highest id, plus one.
  int size() const;

 private:
  std::unique_ptr<const Encoding> encoding_;
};

}  // namespace winnow
