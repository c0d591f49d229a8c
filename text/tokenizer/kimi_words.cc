#include "text/tokenizer/kimi_words.h"

#include <utf8proc.h>

#include <absl/strings/str_join.h>

#include "text/pattern.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

// Both are in characters.
constexpr size_t kLongestPart = 400'000;
constexpr size_t kLongestRun = 25'000;

// Python's str.isspace(), which unlike the pattern's \s includes U+001C to U+001F.
bool IsPythonSpace(char32_t character) {
  const utf8proc_property_t& property = *utf8proc_get_property(character);
  return property.category == UTF8PROC_CATEGORY_ZS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_B ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_S;
}

void MatchWords(std::string_view text, const WordSink& word) {
  static const Pattern kWord = Pattern::Regex(absl::StrJoin(kKimiAlternatives, "|"));
  kWord.ForEachMatch(text,
                     [&](size_t begin, size_t end) { word(text.substr(begin, end - begin)); });
}

}  // namespace

void SplitKimiWords(std::string_view text, const WordSink& word) {
  size_t last_cut = 0;
  size_t run = 0;  // how many characters since the last cut or change of kind
  bool run_is_space = false;
  for (size_t offset = 0, characters = 0; offset < text.size(); ++characters, ++run) {
    const size_t begin = offset;
    const bool is_space = IsPythonSpace(NextCharacter(text, offset));
    if (is_space != run_is_space) run = 0;
    run_is_space = is_space;
    if (run == kLongestRun || (characters > 0 && characters % kLongestPart == 0)) {
      MatchWords(text.substr(last_cut, begin - last_cut), word);
      last_cut = begin;
      run = 0;
    }
  }
  if (last_cut < text.size()) MatchWords(text.substr(last_cut), word);
}

}  // namespace winnow
