#pragma once

#include <cstdint>
#include <functional>

#include "io/json.h"

namespace winnow {

// Streams a JSON Lines file, passing each object and its line number, from 1. Blank lines are
// skipped. An InputError, from here or from `consume`, gets "FILE:LINE" in front.
void ForEachJsonLine(const Path& path, const std::function<void(const Json&, int64_t)>& consume);

}  // namespace winnow
