#include "checkpoint/gguf/gguf_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "io/error.h"
#include "io/json.h"

namespace winnow {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "GGUF";
constexpr uint32_t kVersion = 3;

// Released models have under 100 keys, 3,000 tensors and 20 MB of metadata.
constexpr uint64_t kMostKeys = 10'000;
constexpr uint64_t kMostTensors = 100'000;
constexpr uint64_t kMostHeaderBytes = 256 << 20;
constexpr uint64_t kLongestName = 1024;
constexpr uint64_t kMostBytes = uint64_t{1} << 50;  // of a tensor
constexpr int64_t kWidestAlignment = 1 << 20;

// The types of metadata, and the bytes of each by its number. A string and a list have no one size.
constexpr uint32_t kString = 8;
constexpr uint32_t kList = 9;
constexpr std::array<size_t, 13> kValueBytes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr size_t kListHead = sizeof(uint32_t) + sizeof(uint64_t);  // its items' type and count

bool IsWhole(uint32_t type) { return type <= 5 || type == 10 || type == 11; }
bool IsSigned(uint32_t type) { return type % 2 == 1; }

// A type of tensor stores its numbers in blocks.
struct Block {
  uint64_t numbers;
  uint64_t bytes;
};

// By the value of ggml_type.
const std::map<uint32_t, Block> kBlocks = {
    // F32, F16, BF16, F64, F8_E4M3, and I8 to I64.
    {0, {1, 4}},
    {1, {1, 2}},
    {30, {1, 2}},
    {28, {1, 8}},
    {43, {1, 1}},
    {24, {1, 1}},
    {25, {1, 2}},
    {26, {1, 4}},
    {27, {1, 8}},
    // Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q1_0 and Q2_0.
    {2, {32, 18}},
    {3, {32, 20}},
    {6, {32, 22}},
    {7, {32, 24}},
    {8, {32, 34}},
    {41, {128, 18}},
    {42, {64, 18}},
    // Q2_K to Q6_K, and Q8_K.
    {10, {256, 84}},
    {11, {256, 110}},
    {12, {256, 144}},
    {13, {256, 176}},
    {14, {256, 210}},
    {15, {256, 292}},
    // IQ2_XXS, IQ2_XS, IQ3_XXS, IQ1_S, IQ4_NL, IQ3_S, IQ2_S, IQ4_XS and IQ1_M.
    {16, {256, 66}},
    {17, {256, 74}},
    {18, {256, 98}},
    {19, {256, 50}},
    {20, {32, 18}},
    {21, {256, 110}},
    {22, {256, 82}},
    {23, {256, 136}},
    {29, {256, 56}},
    // TQ1_0, TQ2_0, MXFP4 and NVFP4.
    {34, {256, 54}},
    {35, {256, 66}},
    {39, {32, 17}},
    {40, {64, 36}}};

template <typename Number>
void Append(Number number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void AppendText(std::string_view text, std::string& bytes) {
  Append<uint64_t>(text.size(), bytes);
  bytes += text;
}

// Reads a header from its start, and never past its end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : bytes_(bytes) {}

  size_t at() const { return at_; }

  std::string_view Take(uint64_t count) {
    if (count > bytes_.size() - at_) {
      throw InputError("needs ", count, " bytes at byte ", at_, ", and the file has only ",
                       bytes_.size(), "; it is cut short or damaged");
    }
    if (at_ + count > kMostHeaderBytes)
      throw InputError("the header is larger than the limit of ", kMostHeaderBytes >> 20, " MiB");
    at_ += count;
    return bytes_.substr(at_ - count, count);
  }

  template <typename Number>
  Number Read() {
    Number number;
    std::memcpy(&number, Take(sizeof number).data(), sizeof number);
    return number;
  }

  uint64_t ReadCount(const char* what, uint64_t most) {
    const auto count = Read<uint64_t>();
    if (count > most) throw InputError(what, " is ", count, ", and the limit is ", most);
    return count;
  }

  std::string ReadName() {
    return std::string(Take(ReadCount("the length of its name", kLongestName)));
  }

  // Returns the bytes of a value of this type.
  std::string_view ReadValue(uint32_t type) {
    const size_t start = at_;
    uint64_t count = 1;
    if (type == kList) {
      type = Read<uint32_t>();
      count = ReadCount("the length of its list", kMostHeaderBytes);
      if (type == kList) throw InputError("is a list of lists, which llama.cpp does not read");
    }
    if (type >= kValueBytes.size()) throw InputError("has a value of the unknown type ", type);
    Take(count * kValueBytes[type]);
    for (uint64_t i = 0; type == kString && i < count; ++i) Take(Read<uint64_t>());
    return bytes_.substr(start, at_ - start);
  }

 private:
  std::string_view bytes_;
  size_t at_ = 0;
};

void ReadVersion(Cursor& cursor) {
  const auto version = cursor.Read<uint32_t>();
  if (version != 0 && (version & 0xffff) == 0)
    throw InputError("is big-endian, which winnow does not read");
  if (version != 2 && version != kVersion)
    throw InputError("is of GGUF version ", version, ", and winnow reads 2 and 3");
}

// Reads `count` items that each start with a name, which must differ.
template <typename ReadRest>
void ReadNamed(Cursor& cursor, const char* kind, uint64_t count, const ReadRest& read_rest) {
  std::set<std::string> names;
  for (uint64_t i = 0; i < count; ++i) {
    const std::string name = AtPlace(Concat(kind, " ", i + 1), [&] { return cursor.ReadName(); });
    AtPlace(Concat(kind, " ", Excerpt(name)), [&] {
      if (!names.insert(name).second) throw InputError("is listed twice");
      read_rest(name);
    });
  }
}

GgufTensor ReadTensor(Cursor& cursor, const std::string& name) {
  GgufTensor tensor{name};
  const auto dimensions = cursor.Read<uint32_t>();
  if (dimensions < 1 || dimensions > 4)
    throw InputError("has ", dimensions, " dimensions, not 1 to 4");
  for (uint32_t i = 0; i < dimensions; ++i)
    tensor.shape.push_back(static_cast<int64_t>(cursor.ReadCount("a size", kMostBytes)));
  tensor.type = cursor.Read<uint32_t>();
  tensor.offset = static_cast<int64_t>(cursor.ReadCount("its offset", kMostBytes));
  return tensor;
}

// Makes the offsets count from the start of the file. llama.cpp wants the tensors in their order.
void PlaceTensors(GgufHeader& header, int64_t header_bytes, int64_t file_bytes) {
  const int64_t alignment = header.Alignment();
  const int64_t start = header_bytes + PaddingAfter(header_bytes, alignment);
  int64_t end = start;
  for (GgufTensor& tensor : header.tensors) {
    AtPlace("tensor " + Excerpt(tensor.name), [&] {
      tensor.offset += start;
      if (tensor.offset < end) throw InputError("starts before the tensor before it ends");
      if (tensor.offset % alignment != 0)
        throw InputError("is not aligned to ", alignment, " bytes");
      end = tensor.offset + tensor.Bytes();
      if (end > file_bytes) {
        throw InputError("ends at byte ", end, ", and the file has only ", file_bytes,
                         "; its download may be unfinished");
      }
    });
  }
}

}  // namespace

GgufEntry GgufEntry::OfText(const std::string& key, std::string_view text) {
  GgufEntry entry{key, kString};
  AppendText(text, entry.bytes);
  return entry;
}

int64_t GgufEntry::Count() const {
  uint64_t count = 0;
  if (IsWhole(type)) std::memcpy(&count, bytes.data(), bytes.size());
  if (!IsWhole(type) || count > INT32_MAX || (IsSigned(type) && (bytes.back() & 0x80) != 0))
    throw InputError(Excerpt(key), " must be one whole number from 0 to ", INT32_MAX);
  return static_cast<int64_t>(count);
}

std::string GgufEntry::Text() const {
  if (type != kString) throw InputError(Excerpt(key), " must be text");
  return bytes.substr(sizeof(uint64_t));
}

void GgufEntry::SetCount(int64_t count) {
  if (IsWhole(type)) std::memcpy(bytes.data(), &count, bytes.size());
  if (Count() != count) throw InputError(Excerpt(key), " cannot hold ", count);
}

std::optional<int64_t> GgufEntry::NumbersInList() const {
  if (type != kList) return std::nullopt;
  Cursor cursor(bytes);
  if (cursor.Read<uint32_t>() == kString) return std::nullopt;
  return cursor.Read<int64_t>();
}

void GgufEntry::CutList(int64_t count) {
  bytes.resize(kListHead + count * kValueBytes.at(Cursor(bytes).Read<uint32_t>()));
  std::memcpy(&bytes[sizeof(uint32_t)], &count, sizeof count);
}

int64_t GgufTensor::Bytes() const {
  const auto found = kBlocks.find(type);
  if (found == kBlocks.end())
    throw InputError("has the type ", type, ", which is retired, or newer than this winnow");
  const Block block = found->second;
  if (shape[0] % block.numbers != 0) {
    throw InputError("has rows of ", shape[0], " numbers, and its type has blocks of ",
                     block.numbers);
  }
  uint64_t bytes = shape[0] / block.numbers * block.bytes;
  for (size_t i = 1; i < shape.size(); ++i) {
    if (shape[i] > 0 && bytes > kMostBytes / shape[i])
      throw InputError("is larger than a pebibyte");
    bytes *= shape[i];
  }
  return static_cast<int64_t>(bytes);
}

const GgufEntry* GgufHeader::Find(std::string_view key) const {
  const auto found = std::ranges::find(metadata, key, &GgufEntry::key);
  return found == metadata.end() ? nullptr : &*found;
}

GgufEntry* GgufHeader::Find(std::string_view key) {
  return const_cast<GgufEntry*>(std::as_const(*this).Find(key));
}

int64_t GgufHeader::Alignment() const {
  const GgufEntry* entry = Find("general.alignment");
  const int64_t alignment = entry == nullptr ? 32 : entry->Count();
  if (!std::has_single_bit(static_cast<uint64_t>(alignment)) || alignment > kWidestAlignment) {
    throw InputError("'general.alignment' must be a power of two up to ", kWidestAlignment,
                     ", not ", alignment);
  }
  return alignment;
}

GgufHeader ParseGguf(std::string_view file) {
  if (!file.starts_with(kMagic))
    throw InputError("does not start with 'GGUF', so it is no such file");
  Cursor cursor(file);
  cursor.Take(kMagic.size());
  ReadVersion(cursor);
  const uint64_t tensors = cursor.ReadCount("the number of tensors", kMostTensors);
  const uint64_t keys = cursor.ReadCount("the number of keys", kMostKeys);
  GgufHeader header;
  ReadNamed(cursor, "key", keys, [&](const std::string& key) {
    const auto type = cursor.Read<uint32_t>();
    header.metadata.push_back({key, type, std::string(cursor.ReadValue(type))});
  });
  ReadNamed(cursor, "tensor", tensors,
            [&](const std::string& name) { header.tensors.push_back(ReadTensor(cursor, name)); });
  PlaceTensors(header, static_cast<int64_t>(cursor.at()), std::ssize(file));
  return header;
}

std::string SerializeGguf(const GgufHeader& header) {
  const int64_t alignment = header.Alignment();
  std::string bytes(kMagic);
  Append(kVersion, bytes);
  Append<uint64_t>(header.tensors.size(), bytes);
  Append<uint64_t>(header.metadata.size(), bytes);
  for (const GgufEntry& entry : header.metadata) {
    AppendText(entry.key, bytes);
    Append(entry.type, bytes);
    bytes += entry.bytes;
  }
  int64_t offset = 0;
  for (const GgufTensor& tensor : header.tensors) {
    AppendText(tensor.name, bytes);
    Append(static_cast<uint32_t>(tensor.shape.size()), bytes);
    for (const int64_t size : tensor.shape) Append(size, bytes);
    Append(tensor.type, bytes);
    Append(offset, bytes);
    offset += tensor.Bytes() + PaddingAfter(tensor.Bytes(), alignment);
  }
  return bytes.append(PaddingAfter(std::ssize(bytes), alignment), '\0');
}

}  // namespace winnow
