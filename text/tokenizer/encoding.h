#pragma once

#include <span>
#include <string>
#include <string_view>

#include "io/token.h"

namespace winnow {

// What a Tokenizer does, for one format of tokenizer files. Each method keeps the contract of its
// namesake in text/tokenizer.h, except that Encode() may assume that `text` is valid UTF-8.
class Encoding {
 public:
  virtual ~Encoding() = default;

  virtual Tokens Encode(std::string_view text, bool add_special_tokens) const = 0;
  virtual std::string Decode(std::span<const Token> ids, bool skip_special_tokens) const = 0;
  virtual int size() const = 0;
};

}  // namespace winnow
