#pragma once

// A byte-level vocabulary spells each byte as one printable character: a space is "Ġ".

#include <string>
#include <string_view>

namespace winnow {

// Every character of the alphabet is below this.
inline constexpr char32_t kByteAlphabetEnd = 0x144;

std::string ToByteAlphabet(std::string_view bytes);

// The bytes that a token spells. A token with a character outside the alphabet spells itself.
std::string FromByteAlphabet(std::string_view token);

}  // namespace winnow
