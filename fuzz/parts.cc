#include "fuzz/parts.h"

#include <fstream>

#include <absl/strings/str_split.h>

#include "tests/support/scratch.h"

namespace winnow {

std::vector<std::string> SplitParts(const uint8_t* data, size_t size, size_t count) {
  const absl::string_view input(reinterpret_cast<const char*>(data), size);
  std::vector<std::string> parts = absl::StrSplit(input, absl::MaxSplits('\0', count - 1));
  parts.resize(count);
  return parts;
}

Path WritePart(const std::string& name, std::string_view contents) {
  static const Scratch kFolder;
  Path path = kFolder.path() / name;
  std::filesystem::remove(path);  // Truncating a file makes some file systems wait for the disk.
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

std::string SafetensorsOf(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace winnow
