// The header of a GGUF file, llama.cpp's format: its metadata, and where its tensors lie.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace winnow {

// One entry of the metadata. Its value is kept as the file has it, so that it can be written back.
struct GgufEntry {
  std::string key;
  uint32_t type = 0;
  std::string bytes;

  static GgufEntry OfText(const std::string& key, std::string_view text);

  // These throw an InputError if the value is of another kind.
  int64_t Count() const;  // a whole number from 0 to INT32_MAX
  std::string Text() const;
  // Changes a whole number, and keeps its type. Throws an InputError if it does not fit.
  void SetCount(int64_t count);

  // Returns the number of items if the value is a list of numbers, and otherwise nothing.
  std::optional<int64_t> NumbersInList() const;
  // Keeps the first `count` items of such a list.
  void CutList(int64_t count);
};

struct GgufTensor {
  std::string name;
  std::vector<int64_t> shape;  // one to four sizes, the fastest first: PyTorch's, reversed
  uint32_t type = 0;
  int64_t offset = 0;  // from the start of the file

  // Returns the size of its data. Throws an InputError if its type is unknown, its rows are not
  // whole blocks of that type, or the size is too large.
  int64_t Bytes() const;
};

struct GgufHeader {
  std::vector<GgufEntry> metadata;
  std::vector<GgufTensor> tensors;

  // Returns the entry with this key, or null.
  const GgufEntry* Find(std::string_view key) const;
  GgufEntry* Find(std::string_view key);
  // Returns the number of bytes that the offset of each tensor is a multiple of.
  int64_t Alignment() const;
};

// Parses the header of a little-endian file of version 2 or 3, given all its bytes. It touches no
// tensor's data, and takes memory in proportion to the header alone. Throws an InputError that
// names the place if the file is malformed, is beyond a limit, or has tensors that overlap or pass
// its end.
GgufHeader ParseGguf(std::string_view file);

// Returns the bytes that start a file of version 3 with this header, padded for the first tensor.
// The tensors must follow in their order, each padded to the alignment; their offsets are ignored.
std::string SerializeGguf(const GgufHeader& header);

// Returns how many zeros pad `bytes` to a multiple of `alignment`.
inline int64_t PaddingAfter(int64_t bytes, int64_t alignment) {
  return (alignment - bytes % alignment) % alignment;
}

}  // namespace winnow
