#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "io/json.h"
#include "io/token.h"
#include "text/tokenizer/byte_level.h"

namespace winnow {

// Byte-pair encoding: a word starts as its characters, and the pair of neighbours with the earliest
// merge is joined until no pair has one.
class Bpe {
 public:
  // Memory that Encode reuses from word to word. One thread's at a time.
  class Workspace {
    friend class Bpe;
    struct Symbol {
      Token id;  // kNoToken once merged into the symbol before
      int previous;
      int next;
    };
    struct Candidate {
      int rank;
      int left;
      Token merged;
      bool operator>(const Candidate& other) const {
        return rank != other.rank ? rank > other.rank : left > other.left;
      }
    };
    std::vector<Symbol> symbols_;
    std::vector<Candidate> queue_;
  };

  // `settings` is the "model" of tokenizer.json, whose two tables are given apart from it.
  Bpe(const Json& settings, const SortedJson& vocab, const SortedJson& merges);

  // Appends the ids of `word`, which is valid UTF-8, in n log n time. A character without an entry
  // becomes the unknown token, or is dropped if the model names none.
  void Encode(std::string_view word, Workspace& workspace, Tokens& ids) const;

  std::optional<Token> Id(std::string_view spelling) const;
  // Null if the id has no entry.
  const std::string* Spelling(Token id) const;

  int entries() const { return ids_.size(); }
  // The highest id, plus one.
  int size() const { return size_; }

 private:
  static constexpr Token kNoToken = -1;

  struct Merge {
    int rank;
    Token merged;
  };

  void ReadVocab(const SortedJson& vocab);
  void ReadMerges(const SortedJson& merges);
  void SplitIntoSymbols(std::string_view word, Workspace& workspace) const;
  void MergeSymbols(Workspace& workspace) const;

  absl::flat_hash_map<std::string, Token> ids_;
  absl::flat_hash_map<Token, std::string> spellings_;
  absl::flat_hash_map<std::pair<Token, Token>, Merge> merges_;
  std::array<Token, kByteAlphabetEnd> character_ids_;
  int size_ = 0;
  std::optional<std::string> unk_token_;
  bool fuse_unk_;
  bool ignore_merges_;
};

}  // namespace winnow
