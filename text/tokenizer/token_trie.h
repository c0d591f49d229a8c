#pragma once

#include <bitset>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "io/token.h"

namespace winnow {

// The most bytes that a token in a trie should have, which bounds the search from each byte of a
// text.
inline constexpr size_t kLongestAddedToken = 1024;

// Finds the tokens that are matched whole in a text.
class TokenTrie {
 public:
  struct Match {
    Token id;
    size_t begin;
    size_t end;
  };

  // `spelling` must not be empty. If it is inserted twice, the first id stands.
  void Insert(std::string_view spelling, Token id);
  // Returns the leftmost match at `offset` or later, and the longest there.
  std::optional<Match> Find(std::string_view text, size_t offset) const;

 private:
  std::bitset<256> first_bytes_;
  absl::flat_hash_map<std::pair<int, char>, int> children_;  // The root is node 0.
  absl::flat_hash_map<int, Token> ids_;
};

}  // namespace winnow
