#pragma once

#include <string>

namespace winnow {

std::string Version();
// A hash of this library's file. Any change to the code changes it.
const std::string& BuildFingerprint();

}  // namespace winnow
