#pragma once

#include "commands/commands.h"

namespace winnow {

// Returns whether the request's model or its output is a GGUF file, by its name.
bool NamesGguf(const CompressRequest& request);

// Cuts the experts that a plan drops out of a GGUF model, and returns a summary. With `dry_run`, it
// makes every check and writes nothing.
Json CompressGguf(const CompressRequest& request, bool dry_run);

}  // namespace winnow
