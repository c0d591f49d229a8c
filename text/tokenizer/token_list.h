#pragma once

#include <map>
#include <set>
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
  // In the order in which they get their ids. A later entry with the same content replaces the
  // options of an earlier one.
  std::vector<AddedToken> tokens;
  // Special tokens in the text are encoded as ordinary text.
  bool split_special_tokens = false;
};

// Returns the added tokens of `tokenizer`, which is the folder's tokenizer.json, and then those
// that transformers adds from tokenizer_config.json. If that has no "added_tokens_decoder", also
// reads the older special_tokens_map.json and added_tokens.json. Those three files may be absent.
TokenList ReadTokenList(const Path& model_folder, const Json& tokenizer);

// The added tokens of a tokenizer that takes their ids from tokenizer_config.json.
struct NumberedTokens {
  // The entries of "added_tokens_decoder". One that the config also names elsewhere is special.
  std::map<int, AddedToken> by_id;
  std::set<std::string> with_roles;  // the text of each token that has a role, such as "eos_token"
};

NumberedTokens ParseNumberedTokens(const Json& config);

}  // namespace winnow
