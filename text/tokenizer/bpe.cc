#include "text/tokenizer/bpe.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>

#include <absl/strings/string_view.h>

#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

constexpr uint64_t kIdLimit = 1 << 30;  // leaves a Token room for the added tokens

void CheckSupported(const Json& settings) {
  const std::string type = Find<std::string>(settings, "type").value_or("BPE");
  if (type != "BPE") throw InputError("'", type, "' is not supported (supported: BPE)");
  if (Find<bool>(settings, "byte_fallback").value_or(false)) {
    throw InputError("'byte_fallback' (SentencePiece-style BPE) is not supported");
  }
  if (const double dropout = Find<double>(settings, "dropout").value_or(0); dropout != 0) {
    throw InputError("'dropout' is not supported, and is ", dropout);
  }
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    const std::string affix = Find<std::string>(settings, key).value_or("");
    if (!affix.empty()) throw InputError("'", key, "' is not supported, and is '", affix, "'");
  }
}

std::string_view View(const SortedJson& string) { return string.get_ref<const std::string&>(); }

// The two sides of a merge, written ["a", "b"] or "a b". Empty if it is neither.
std::optional<std::pair<std::string_view, std::string_view>> Sides(const SortedJson& merge) {
  if (merge.is_array() && merge.size() == 2 && merge[0].is_string() && merge[1].is_string()) {
    return std::pair(View(merge[0]), View(merge[1]));
  }
  if (!merge.is_string()) return std::nullopt;
  const std::string_view line = View(merge);
  const size_t space = line.find(' ');
  if (space == std::string_view::npos || space != line.rfind(' ')) return std::nullopt;
  return std::pair(line.substr(0, space), line.substr(space + 1));
}

}  // namespace

Bpe::Bpe(const Json& settings, const SortedJson& vocab, const SortedJson& merges)
    : unk_token_(Find<std::string>(settings, "unk_token")),
      fuse_unk_(Find<bool>(settings, "fuse_unk").value_or(false)),
      ignore_merges_(Find<bool>(settings, "ignore_merges").value_or(false)) {
  CheckSupported(settings);
  ReadVocab(vocab);
  ReadMerges(merges);
  for (char32_t character = 0; character < kByteAlphabetEnd; ++character) {
    std::string spelling;
    AppendCharacter(character, spelling);
    character_ids_[character] = Id(spelling).value_or(kNoToken);
  }
}

void Bpe::ReadVocab(const SortedJson& vocab) {
  if (!vocab.is_object()) throw InputError("'vocab' must be an object, not ", vocab.type_name());
  ids_.reserve(vocab.size());
  spellings_.reserve(vocab.size());
  for (const auto& [spelling, value] : vocab.get_ref<const SortedJson::object_t&>()) {
    if (!value.is_number_unsigned() || value.get<uint64_t>() >= kIdLimit) {
      throw InputError("vocab: the id of '", spelling, "' must be an integer from 0 to ",
                       kIdLimit - 1, ", not ", Excerpt(Json(value)));
    }
    const auto id = value.get<Token>();
    if (!spellings_.try_emplace(id, spelling).second) {
      throw InputError("vocab: '", *Spelling(id), "' and '", spelling, "' share the id ", id);
    }
    ids_.try_emplace(spelling, id);
    size_ = std::max(size_, id + 1);
  }
}

void Bpe::ReadMerges(const SortedJson& merges) {
  if (!merges.is_array()) throw InputError("'merges' must be a list, not ", merges.type_name());
  merges_.reserve(merges.size());
  std::string joined;
  for (int rank = 0; rank < std::ssize(merges); ++rank) {
    const SortedJson& merge = merges[rank];
    if (merge.is_string() && View(merge).starts_with("#version")) continue;
    const auto sides = Sides(merge);
    if (!sides) {
      throw InputError("merges[", rank, "]: expected two tokens, found ", Excerpt(Json(merge)));
    }
    const auto id = [&](std::string_view spelling) {
      const std::optional<Token> found = Id(spelling);
      if (!found) throw InputError("merges[", rank, "]: '", spelling, "' is not in 'vocab'");
      return *found;
    };
    const std::pair<Token, Token> pair{id(sides->first), id(sides->second)};
    joined.assign(sides->first).append(sides->second);
    merges_.insert_or_assign(pair, Merge{rank, id(joined)});  // A repeated merge ranks last.
  }
}

std::optional<Token> Bpe::Id(std::string_view spelling) const {
  const auto found = ids_.find(absl::string_view(spelling.data(), spelling.size()));
  if (found == ids_.end()) return std::nullopt;
  return found->second;
}

const std::string* Bpe::Spelling(Token id) const {
  const auto found = spellings_.find(id);
  return found == spellings_.end() ? nullptr : &found->second;
}

void Bpe::Encode(std::string_view word, Workspace& workspace, Tokens& ids) const {
  if (const std::optional<Token> whole = ignore_merges_ ? Id(word) : std::nullopt) {
    ids.push_back(*whole);
    return;
  }
  if (word.size() > std::numeric_limits<int>::max()) {
    throw InputError("a word of ", word.size(), " bytes is too long to tokenize");
  }
  SplitIntoSymbols(word, workspace);
  MergeSymbols(workspace);
  for (const Workspace::Symbol& symbol : workspace.symbols_) {
    if (symbol.id != kNoToken) ids.push_back(symbol.id);
  }
}

void Bpe::SplitIntoSymbols(std::string_view word, Workspace& workspace) const {
  std::vector<Workspace::Symbol>& symbols = workspace.symbols_;
  symbols.clear();
  bool after_unknown = false;
  for (size_t offset = 0; offset < word.size();) {
    const size_t begin = offset;
    const char32_t character = NextCharacter(word, offset);
    Token id = character < kByteAlphabetEnd
                   ? character_ids_[character]
                   : Id(word.substr(begin, offset - begin)).value_or(kNoToken);
    const bool fused = std::exchange(after_unknown, id == kNoToken) && fuse_unk_;
    if (id == kNoToken) {
      if (!unk_token_ || fused) continue;
      id = Id(*unk_token_).value_or(kNoToken);
      if (id == kNoToken) {
        throw InputError("the tokenizer's vocabulary has neither '",
                         word.substr(begin, offset - begin), "' nor its unk_token '", *unk_token_,
                         "'");
      }
    }
    const int index = symbols.size();
    symbols.push_back({id, index - 1, index + 1});
  }
}

void Bpe::MergeSymbols(Workspace& workspace) const {
  std::vector<Workspace::Symbol>& symbols = workspace.symbols_;
  std::vector<Workspace::Candidate>& queue = workspace.queue_;  // earliest merge, then leftmost
  const int count = symbols.size();
  const auto merge_at = [&](int left) -> const Merge* {
    if (left < 0 || symbols[left].id == kNoToken || symbols[left].next == count) return nullptr;
    const auto found = merges_.find(std::pair(symbols[left].id, symbols[symbols[left].next].id));
    return found == merges_.end() ? nullptr : &found->second;
  };
  const auto propose = [&](int left) {
    const Merge* merge = merge_at(left);
    if (merge == nullptr) return;
    queue.push_back({merge->rank, left, merge->merged});
    std::push_heap(queue.begin(), queue.end(), std::greater());
  };

  for (int left = 0; left < count; ++left) propose(left);
  while (!queue.empty()) {
    std::pop_heap(queue.begin(), queue.end(), std::greater());
    const Workspace::Candidate best = queue.back();
    queue.pop_back();
    const Merge* merge = merge_at(best.left);
    if (merge == nullptr || merge->merged != best.merged) continue;  // A side has merged since.

    Workspace::Symbol& left = symbols[best.left];
    Workspace::Symbol& right = symbols[left.next];
    left.id = best.merged;
    left.next = right.next;
    right.id = kNoToken;
    if (left.next < count) symbols[left.next].previous = best.left;
    propose(left.previous);
    propose(best.left);
  }
}

}  // namespace winnow
