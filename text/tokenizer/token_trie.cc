#include "text/tokenizer/token_trie.h"

namespace winnow {

void TokenTrie::Insert(std::string_view spelling, Token id) {
  first_bytes_.set(static_cast<unsigned char>(spelling.front()));
  int node = 0;
  for (const char byte : spelling) {
    node = children_.try_emplace(std::pair(node, byte), children_.size() + 1).first->second;
  }
  ids_.try_emplace(node, id);
}

std::optional<TokenTrie::Match> TokenTrie::Find(std::string_view text, size_t offset) const {
  std::optional<Match> longest;
  for (size_t begin = offset; begin < text.size() && !longest; ++begin) {
    if (!first_bytes_[static_cast<unsigned char>(text[begin])]) continue;
    int node = 0;
    for (size_t end = begin; end < text.size();) {
      const auto child = children_.find(std::pair(node, text[end++]));
      if (child == children_.end()) break;
      node = child->second;
      if (const auto id = ids_.find(node); id != ids_.end()) longest = {id->second, begin, end};
    }
  }
  return longest;
}

}  // namespace winnow
