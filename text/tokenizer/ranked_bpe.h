#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "io/token.h"
#include "text/tokenizer/merge_queue.h"

namespace winnow {

// Byte-pair encoding as tiktoken does it, with no list of merges. A word starts as its bytes. Any
// two neighbours that together spell a token can be joined, and the pair whose token has the lowest
// rank goes first, or the leftmost of several. A token's id is its rank.
class RankedBpe {
 public:
  // Scratch memory that Encode() reuses from word to word. Each thread needs its own.
  class Workspace {
    friend class RankedBpe;
    // The part of the word that begins at one byte. Both numbers are offsets in the word.
    struct Part {
      int previous;  // where the part before it begins, or -1
      int end;       // kJoined once it belongs to the part before it
    };

    std::vector<Part> parts_;
    MergeQueue queue_;
  };

  // `tokens` holds each token's bytes by rank. They must be distinct, and include every single
  // byte.
  explicit RankedBpe(std::vector<std::string> tokens);

  // Appends the ids of `word`, which must be shorter than 2 GiB. A word that is itself a token gets
  // that id, even if no series of merges leads to it.
  void Encode(std::string_view word, Workspace& workspace, Tokens& ids) const;

  // `id` must be from 0 to size() - 1.
  const std::string& Bytes(Token id) const { return tokens_[id]; }
  int size() const { return tokens_.size(); }

 private:
  static constexpr int kJoined = -1;

  std::optional<Token> Rank(std::string_view bytes) const;
  void Merge(std::string_view word, Workspace& workspace) const;

  std::vector<std::string> tokens_;
  absl::flat_hash_map<std::string, Token> ranks_;
};

}  // namespace winnow
