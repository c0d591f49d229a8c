#include "text/tokenizer/ranked_bpe.h"

#include <utility>

#include <absl/strings/string_view.h>

namespace winnow {

RankedBpe::RankedBpe(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
  ranks_.reserve(tokens_.size());
  for (Token rank = 0; rank < size(); ++rank) ranks_.try_emplace(tokens_[rank], rank);
}

void RankedBpe::Encode(std::string_view word, Workspace& workspace, Tokens& ids) const {
  if (const std::optional<Token> whole = Rank(word)) {
    ids.push_back(*whole);
    return;
  }
  Merge(word, workspace);
  for (int begin = 0; begin < std::ssize(word); begin = workspace.parts_[begin].end) {
    ids.push_back(*Rank(word.substr(begin, workspace.parts_[begin].end - begin)));
  }
}

std::optional<Token> RankedBpe::Rank(std::string_view bytes) const {
  const auto found = ranks_.find(absl::string_view(bytes.data(), bytes.size()));
  if (found == ranks_.end()) return std::nullopt;
  return found->second;
}

void RankedBpe::Merge(std::string_view word, Workspace& workspace) const {
  std::vector<Workspace::Part>& parts = workspace.parts_;
  MergeQueue& queue = workspace.queue_;
  const int length = word.size();
  // The bytes of the part at `left` and the next one, or none if there is no such pair.
  const auto pair_at = [&](int left) -> std::string_view {
    if (left < 0 || parts[left].end == kJoined || parts[left].end == length) return {};
    return word.substr(left, parts[parts[left].end].end - left);
  };
  const auto propose = [&](int left) {
    if (const std::optional<Token> rank = Rank(pair_at(left))) queue.Push({*rank, left});
  };

  parts.resize(length);
  for (int begin = 0; begin < length; ++begin) parts[begin] = {begin - 1, begin + 1};
  queue.Start(length);
  for (int left = 0; left < length; ++left) propose(left);
  while (const std::optional<MergeQueue::Candidate> best = queue.Pop()) {
    // If either side has been joined to another part since, the pair's length has changed.
    if (pair_at(best->left).size() != tokens_[best->rank].size()) continue;

    Workspace::Part& left = parts[best->left];
    left.end = std::exchange(parts[left.end].end, kJoined);
    if (left.end < length) parts[left.end].previous = best->left;
    propose(left.previous);
    propose(best->left);
  }
}

}  // namespace winnow
