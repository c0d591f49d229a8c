#pragma once

#include <string>
#include <vector>

#include "io/files.h"

namespace winnow {

// Reads a file in tiktoken's format, each of whose lines holds a token's bytes in base64 and its
// rank. Returns the tokens' bytes by rank. Throws an InputError, which names the line if one is at
// fault, unless the tokens are distinct, every single byte is one of them, and the ranks count from
// 0 without gaps. The lines may be in any order.
std::vector<std::string> ReadRankFile(const Path& path);

}  // namespace winnow
