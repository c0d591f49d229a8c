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

// What Unicode 15 and 16 added to a general category ("L", "Lu"), as the inside of a pattern's
// character class. Empty for any other name.
std::string RecentMembers(std::string_view category);

// Patterns for one character: of Digits, of Punctuation, and of a word beside an added token.
std::string DigitPattern();
std::string PunctuationPattern();
std::string WordCharacterPattern();

}  // namespace winnow
