#pragma once

#include <string>

#include <absl/time/civil_time.h>

#include "text/jinja/syntax.h"
#include "text/jinja/value.h"

namespace winnow::jinja {

// Runs a template's statements, and returns their output. Of two variables with one name, the later
// counts. After an InputError, `line` is its place.
std::string RenderBlock(const Block& root, const Entries& variables, absl::CivilDay today,
                        int& line);

}  // namespace winnow::jinja
