#pragma once

#include <string_view>

#include "text/jinja/objects.h"

namespace winnow::jinja {

// The filter of that name among those that go through a sequence or a dict, or null.
Builtin FindSequenceFilter(std::string_view name);

}  // namespace winnow::jinja
