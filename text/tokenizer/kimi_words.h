#pragma once

// How Kimi's tokenizer cuts text into words, which merges do not cross.

#include <array>
#include <functional>
#include <string_view>

namespace winnow {

// The alternatives of the regular expression that matches one word, in order.
inline constexpr std::array kKimiAlternatives = {
    R"([\p{Han}]+)",
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*)"
    R"([\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?)",
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+)"
    R"([\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?)",
    R"(\p{N}{1,3})",
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*)",
    R"(\s*[\r\n]+)",
    R"(\s+(?!\S))",
    R"(\s+)"};

using WordSink = std::function<void(std::string_view)>;

// Passes each word of `text`, which is valid UTF-8, to `word`. As in Kimi's class, the text is
// first cut after every 400,000 characters, and within each part after every 25,000 characters of a
// run that is all white space or has none. No word crosses a cut.
void SplitKimiWords(std::string_view text, const WordSink& word);

}  // namespace winnow
