#include "text/tokenizer/added_tokens.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "text/pattern.h"
#include "text/tokenizer/unicode_versions.h"
#include "text/tokenizer/utf8.h"
#include "text/tokenizer/white_space.h"

namespace winnow {
namespace {

constexpr size_t kMostBytesOfTokens = 16 << 20;

bool TouchesWord(std::string_view text, size_t begin, size_t end) {
  static const Pattern kWord = Pattern::Regex(WordCharacterPattern());
  return (begin > 0 && kWord.MatchesAt(text, PreviousOffset(text, begin))) ||
         kWord.MatchesAt(text, end);
}

}  // namespace

AddedTokens::AddedTokens(const TokenList& list, const Bpe& model, const Normalizer& normalizer)
    : split_special_tokens_(list.split_special_tokens) {
  absl::flat_hash_map<std::string, Token> new_ids;
  size_t bytes = 0;
  for (const AddedToken& token : list.tokens) {
    if (token.content.empty()) continue;
    std::optional<Token> id = model.Id(token.content);
    if (!id)
      id = new_ids.try_emplace(token.content, model.entries() + new_ids.size()).first->second;
    std::string spelling =
        token.normalized ? normalizer.Apply({token.content}).text : token.content;
    if (spelling.size() > kLongestAddedToken) {
      throw InputError(Excerpt(token.content), " has ", spelling.size(),
                       " bytes, and the limit is ", kLongestAddedToken);
    }
    bytes += spelling.size();
    if (bytes > kMostBytesOfTokens) {
      throw InputError("together they have more than ", kMostBytesOfTokens >> 20, " MiB");
    }
    tokens_[*id] = {token, std::move(spelling)};
    if (token.special) specials_.insert(token.content);
  }
  for (const auto& [id, entry] : tokens_) {
    if (entry.spelling.empty()) continue;  // The normalizer has left nothing to find.
    (entry.token.normalized ? normalized_trie_ : raw_trie_).Insert(entry.spelling, id);
  }
}

void AddedTokens::Extract(Piece piece, bool normalized, Tokens& ids,
                          const PieceSink& between) const {
  const std::string_view text = piece.text;
  const TokenTrie& trie = normalized ? normalized_trie_ : raw_trie_;
  size_t taken = 0;      // the end of the last token, with the space that it took
  size_t space_end = 0;  // kept so that no run of space is scanned twice
  for (auto match = trie.Find(text, 0); match; match = trie.Find(text, match->end)) {
    const AddedToken& token = tokens_.at(match->id).token;
    if (split_special_tokens_ && IsSpecial(token.content)) continue;
    if (token.single_word && TouchesWord(text, match->begin, match->end)) continue;
    const size_t begin = token.lstrip ? SpaceBefore(text, match->begin, taken) : match->begin;
    size_t end = match->end;
    if (token.rstrip) end = space_end = SpaceAfter(text, std::max(end, space_end));
    if (begin >= end) continue;  // It is white space that the last token took.
    if (taken < begin) between(piece.Part(taken, begin));
    ids.push_back(match->id);
    taken = end;
  }
  if (taken < text.size()) between(piece.Part(taken, text.size()));
}

const std::string* AddedTokens::Spelling(Token id) const {
  const auto found = tokens_.find(id);
  return found == tokens_.end() ? nullptr : &found->second.spelling;
}

}  // namespace winnow
