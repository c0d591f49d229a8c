#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace winnow::jinja {

// Parses a whole template. After an InputError, `line` is its place.
Block Parse(std::string_view source, int& line);

}  // namespace winnow::jinja
