#pragma once

#include <map>
#include <string>

#include <absl/container/flat_hash_set.h>

#include "io/token.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/token_list.h"
#include "text/tokenizer/token_trie.h"

namespace winnow {

// The tokens that are matched whole in the text, before BPE runs on the rest.
class AddedTokens {
 public:
  AddedTokens() = default;
  // As in `tokenizers`, a token has its id in the model's vocabulary or else the next free one,
  // whatever id its file gives.
  AddedTokens(const TokenList& list, const Bpe& model, const Normalizer& normalizer);

  // Finds the added tokens in `piece`, leftmost and longest first, among those whose option
  // `normalized` equals the argument. In text order, appends each one's id to `ids` and passes each
  // non-empty gap to `between`.
  void Extract(Piece piece, bool normalized, Tokens& ids, const PieceSink& between) const;

  // Returns the text of an added token, or null if `id` is not one.
  const std::string* Spelling(Token id) const;
  bool IsSpecial(const std::string& spelling) const { return specials_.contains(spelling); }
  // The highest id, plus one.
  int size() const { return tokens_.empty() ? 0 : tokens_.rbegin()->first + 1; }

 private:
  struct Entry {
    AddedToken token;
    std::string spelling;  // the content, normalized if the token is
  };

  std::map<Token, Entry> tokens_;
  absl::flat_hash_set<std::string> specials_;
  TokenTrie raw_trie_;
  TokenTrie normalized_trie_;
  bool split_special_tokens_ = false;
};

}  // namespace winnow
