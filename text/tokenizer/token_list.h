#pragma once

#include <string>
#include <vector>

#include "io/json.h"

namespace winnow {

// A string that is one token wherever it occurs.
struct AddedToken {
  std::string content;
  bool special = false;      // decoding can skip it
  bool normalized = false;   // sought in the normalized text, in its own normal form
  bool lstrip = false;       // takes the white space before it
  bool rstrip = false;       // takes the white space after it
  bool single_word = false;  // not found where it touches a word
};

struct TokenList {
  // In the order that gives them their ids. A repeated content sets that token's options anew.
  std::vector<AddedToken> tokens;
  // Special tokens in the text are encoded as ordinary text.
  bool split_special_tokens = false;
};

// The added tokens of `tokenizer`, which is the folder's tokenizer.json, and then those that
// transformers adds from tokenizer_config.json. Where that has no "added_tokens_decoder", the older
// special_tokens_map.json and added_tokens.json count too. Any of the three may be absent.
TokenList ReadTokenList(const Path& model_folder, const Json& tokenizer);

}  // namespace winnow
