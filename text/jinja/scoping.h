#pragma once

#include "text/jinja/syntax.h"

namespace winnow::jinja {

// Fills in `hidden` for every block that opens a scope.
//
// Jinja binds names when it compiles. If a scope's first mention of a name is an assignment outside
// any `if`, and no scope around it mentions the name, then the name is the scope's own from the
// start: a loop or a macro that reads it before the assignment finds it undefined, even where the
// caller passed a variable of that name.
void FindHiddenVariables(Block& root);

}  // namespace winnow::jinja
