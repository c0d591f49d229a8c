#pragma once

#include <optional>
#include <string>

#include "io/files.h"

namespace winnow {

// Returns the YAML between the two lines of "---" with which a README starts, or nothing if it has
// none. Empty lines are put in front, so that each line keeps its number.
std::optional<std::string> ReadFrontMatter(const Path& readme);

}  // namespace winnow
