#pragma once

#include <string_view>

#include "text/jinja/objects.h"
#include "text/jinja/value.h"

namespace winnow::jinja {

// The method of Python's str, or null if it is not one of the subset. Positions are code points.
Builtin FindStringMethod(std::string_view name);

}  // namespace winnow::jinja
