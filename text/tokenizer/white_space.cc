#include "text/tokenizer/white_space.h"

#include <algorithm>

#include "text/pattern.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

bool IsSpaceAt(std::string_view text, size_t offset) {
  static const Pattern kSpace = Pattern::Regex(R"(\p{White_Space})");
  return kSpace.MatchesAt(text, offset);
}

}  // namespace

size_t SpaceBefore(std::string_view text, size_t offset, size_t limit) {
  while (offset > limit && IsSpaceAt(text, PreviousOffset(text, offset))) {
    offset = PreviousOffset(text, offset);
  }
  return std::max(offset, limit);
}

size_t SpaceAfter(std::string_view text, size_t offset) {
  while (IsSpaceAt(text, offset)) NextCharacter(text, offset);
  return offset;
}

}  // namespace winnow
