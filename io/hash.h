#pragma once

#include <string>
#include <string_view>

#include "io/files.h"

namespace winnow {

// SHA-256, in lower-case hexadecimal.
std::string Sha256(std::string_view bytes);
std::string Sha256OfFile(const Path& path);

}  // namespace winnow
