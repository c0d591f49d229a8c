#pragma once

#include <set>
#include <string>

#include "io/files.h"

namespace winnow {

// Loads a shared object that registers strategies, statistics, repairs or metrics. Loading runs its
// code. Does nothing if a file with the same bytes is loaded already. Throws an InputError, before
// any of its code has run, unless the file was built against this winnow and this LibTorch.
void LoadPlugin(const Path& path);
// Returns whether a plugin's file is Python, and not a shared object.
inline bool IsPythonPlugin(const Path& path) { return path.extension() == ".py"; }

// Throws an InputError if a name that has just been registered clashes. A repair's options are
// every method's, and a plan has what a repair did under the repair's name. `repairs` are the new
// ones.
void CheckRepairNames(const std::set<std::string>& repairs);

}  // namespace winnow
