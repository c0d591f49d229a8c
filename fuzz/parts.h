#pragma once

// An input of several parts, with a zero byte between them.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/files.h"

namespace winnow {

// Always `count` parts: the last takes all the rest, and those that are absent are empty.
std::vector<std::string> SplitParts(const uint8_t* data, size_t size, size_t count);

// Writes a file into the folder that is this process's own, and gives its path.
Path WritePart(const std::string& name, std::string_view contents);

// A safetensors file, whose first bytes give the header's true length.
std::string SafetensorsOf(const std::string& header, const std::string& data);

}  // namespace winnow
