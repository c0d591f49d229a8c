#pragma once

// `tokenizers` 0.23 takes each stage's character data from another version of Unicode: 8 for
// Punctuation, 9 for normal forms, 16 for patterns, and 17 for Digits and Lowercase. These
// functions bridge the gap from Oniguruma 6.9.8 (Unicode 14) and utf8proc 2.8 (Unicode 15), or
// newer.

#include <string>
#include <string_view>

namespace winnow {

// True for a character that normal forms must leave alone, and that nothing combines across.
bool IsLeftUnnormalized(char32_t character);

// Appends the lower case of `character`, which does not depend on its neighbours.
void AppendLowercase(char32_t character, std::string& text);

// Returns the characters that Unicode 15 and 16 added to a general category ("L", "Lu") or to the
// script "Han", written as the inside of a regex character class. Returns "" for any other name.
std::string RecentMembers(std::string_view category);

// Returns a regex for one character that the step Digits splits on.
std::string DigitPattern();
// Returns a regex for one character that the step Punctuation splits on.
std::string PunctuationPattern();
// Returns a regex for one word character, which a `single_word` added token must not touch.
std::string WordCharacterPattern();

}  // namespace winnow
