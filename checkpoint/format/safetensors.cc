#include "checkpoint/format/safetensors.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include <absl/strings/str_join.h>

#include "io/json.h"
#include "io/lfs_pointer.h"

namespace winnow {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kLargestHeader = 100'000'000;  // the format's own limit
constexpr size_t kMostAxes = 64;                  // that LibTorch computes with

const std::map<std::string, at::ScalarType>& Dtypes() {
  static const std::map<std::string, at::ScalarType> kDtypes = {{"F64", at::kDouble},
                                                                {"F32", at::kFloat},
                                                                {"F16", at::kHalf},
                                                                {"I64", at::kLong},
                                                                {"BF16", at::kBFloat16},
                                                                {"I32", at::kInt},
                                                                {"I16", at::kShort},
                                                                {"I8", at::kChar},
                                                                {"U8", at::kByte},
                                                                {"BOOL", at::kBool},
                                                                {"F8_E5M2", at::kFloat8_e5m2},
                                                                {"F8_E4M3", at::kFloat8_e4m3fn},
                                                                {"F8_E8M0", at::kFloat8_e8m0fnu},
                                                                {"U16", at::kUInt16},
                                                                {"U32", at::kUInt32}};
  return kDtypes;
}

std::string DtypeCode(at::ScalarType dtype) {
  for (const auto& [code, type] : Dtypes()) {
    if (type == dtype) return code;
  }
  throw std::invalid_argument(Concat("safetensors cannot store ", dtype));
}

std::string_view HeaderOf(std::span<const char> file) {
  uint64_t length = 0;
  if (file.size() < sizeof length) {
    throw InputError("is truncated: it has only ", file.size(), " bytes");
  }
  std::memcpy(&length, file.data(), sizeof length);
  if (length > kLargestHeader) {
    throw InputError("is not a safetensors file: its header would be ", length, " bytes long");
  }
  if (length > file.size() - sizeof length) {
    throw InputError("is truncated: its header needs ", length + sizeof length,
                     " bytes, and the file has ", file.size());
  }
  return {file.data() + sizeof length, length};
}

struct Entry {
  TensorSpec spec;
  int64_t begin;  // within the data
  int64_t end;
};

Entry ParseEntry(const std::string& name, const Json& json) {
  const auto code = Get<std::string>(json, "dtype");
  const auto dtype = Dtypes().find(code);
  if (dtype == Dtypes().end()) throw InputError("its type ", code, " is not supported");
  const auto shape = Get<std::vector<int64_t>>(json, "shape");
  if (shape.size() > kMostAxes) {
    throw InputError("its shape has ", shape.size(), " axes, and the limit is ", kMostAxes);
  }
  double extent = 1;
  for (const int64_t size : shape) {
    extent *= size < 0 ? INFINITY : static_cast<double>(std::max<int64_t>(size, 1));
  }
  if (extent > 0x1p56)
    throw InputError("its shape [", absl::StrJoin(shape, ", "), "] is impossible");
  const TensorSpec spec{name, dtype->second, shape};
  const auto offsets = Get<std::vector<int64_t>>(json, "data_offsets");
  if (offsets.size() != 2) {
    throw InputError("its data_offsets must be 2 numbers, not ", offsets.size());
  }
  if (offsets[0] < 0 || offsets[1] < offsets[0] || offsets[1] - offsets[0] != spec.bytes()) {
    throw InputError(code, " [", absl::StrJoin(shape, ", "), "] takes ", spec.bytes(),
                     " bytes, but its data_offsets are [", absl::StrJoin(offsets, ", "), "]");
  }
  return {spec, offsets[0], offsets[1]};
}

Metadata ParseMetadata(const Json& json) {
  if (!json.is_object() && !json.is_null()) {
    throw InputError("expected an object, found ", Excerpt(json));
  }
  Metadata metadata;
  for (const auto& [key, note] : json.items()) metadata[key] = As<std::string>(note, key);
  return metadata;
}

// The tensors must tile the data exactly.
void CheckCoverage(std::vector<Entry>& entries, int64_t data_start, int64_t file_size) {
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  int64_t covered = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != covered) {
      throw InputError("tensor ", entry.spec.name, " starts at byte ", entry.begin,
                       " of the data, but the one before it ends at ", covered);
    }
    if (entry.end > file_size - data_start) {
      throw InputError("is truncated: it has ", file_size, " bytes, and its header describes ",
                       data_start + static_cast<uint64_t>(entries.back().end), " (tensor ",
                       entry.spec.name, " is cut off); an interrupted download or copy?");
    }
    covered = entry.end;
  }
  if (data_start + covered != file_size) {
    throw InputError("has ", file_size - data_start - covered, " bytes after its last tensor");
  }
}

Tensor View(const TensorSpec& spec, const char* data, std::shared_ptr<const MappedFile> mapping) {
  if (reinterpret_cast<uintptr_t>(data) % at::elementSize(spec.dtype) != 0) {
    Tensor aligned = at::empty(spec.shape, spec.dtype);
    std::copy_n(data, spec.bytes(), static_cast<char*>(aligned.data_ptr()));
    return aligned;
  }
  return at::from_blob(
      const_cast<char*>(data), spec.shape, [keep = std::move(mapping)](void*) {},
      at::TensorOptions(spec.dtype));
}

std::vector<TensorSpec> SpecsOf(const NamedTensors& tensors) {
  std::vector<TensorSpec> specs;
  for (const auto& [name, tensor] : tensors) {
    specs.push_back({name, tensor.scalar_type(), tensor.sizes().vec()});
  }
  SortWidestFirst(specs);
  return specs;
}

}  // namespace

int64_t TensorSpec::bytes() const {
  auto size = static_cast<int64_t>(at::elementSize(dtype));
  for (const int64_t extent : shape) size *= extent;
  return size;
}

SafetensorsFile::SafetensorsFile(const Path& path, Mapping mapping)
    : path_(path), mapping_(std::make_shared<MappedFile>(path, mapping)) {
  RefuseLfsPointer(path, {mapping_->bytes().data(), mapping_->bytes().size()});
  AtPlace(path, [&] {
    const std::span<const char> file = mapping_->bytes();
    const std::string_view text = HeaderOf(file);
    const auto header = AtPlace("header", [&] { return ParseJson<SortedJson>(text); });
    if (!header.is_object()) throw InputError("its header is not a JSON object");
    std::vector<Entry> entries;
    for (const auto& item : header.items()) {
      const Json value = item.value();
      if (item.key() != "__metadata__") {
        entries.push_back(
            AtPlace("tensor " + item.key(), [&] { return ParseEntry(item.key(), value); }));
        continue;
      }
      metadata_ = AtPlace(item.key(), [&] { return ParseMetadata(value); });
    }
    const char* data = text.data() + text.size();
    CheckCoverage(entries, data - file.data(), std::ssize(file));
    for (const Entry& entry : entries) {
      tensors_[entry.spec.name] = View(entry.spec, data + entry.begin, mapping_);
    }
  });
}

const Tensor& SafetensorsFile::Get(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) throw InputError(path_, ": has no tensor ", name);
  return found->second;
}

std::string SafetensorsHeader(const std::vector<TensorSpec>& specs, const Metadata& metadata) {
  SortedJson header = {{"__metadata__", metadata}};
  int64_t offset = 0;
  for (const TensorSpec& spec : specs) {
    header[spec.name] = {{"dtype", DtypeCode(spec.dtype)},
                         {"shape", spec.shape},
                         {"data_offsets", {offset, offset + spec.bytes()}}};
    offset += spec.bytes();
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

void SortWidestFirst(std::vector<TensorSpec>& specs) {
  std::stable_sort(specs.begin(), specs.end(), [](const TensorSpec& a, const TensorSpec& b) {
    return at::elementSize(a.dtype) > at::elementSize(b.dtype);
  });
}

SafetensorsWriter::SafetensorsWriter(const Path& path, const std::vector<TensorSpec>& specs,
                                     const Metadata& metadata)
    : file_(path) {
  file_.Write(SafetensorsHeader(specs, metadata));
  for (const TensorSpec& spec : specs) bytes_left_ += spec.bytes();
}

void SafetensorsWriter::Append(const Tensor& tensor) {
  const Tensor flat = tensor.cpu().contiguous();
  file_.Write(BytesOf(flat));
  Evict(flat);
  bytes_left_ -= static_cast<int64_t>(flat.nbytes());
}

void SafetensorsWriter::Commit() {
  TORCH_CHECK(bytes_left_ == 0, "the data differs from the header by ", bytes_left_, " bytes");
  file_.Commit();
}

void WriteSafetensors(const Path& path, const NamedTensors& tensors, const Metadata& metadata) {
  const std::vector<TensorSpec> specs = SpecsOf(tensors);
  SafetensorsWriter writer(path, specs, metadata);
  for (const TensorSpec& spec : specs) writer.Append(tensors.at(spec.name));
  writer.Commit();
}

NamedTensors Spill(const NamedTensors& tensors, const Path& near, Mapping mapping) {
  const std::vector<TensorSpec> specs = SpecsOf(tensors);
  const Staging staging(near);
  File file(staging.path(), O_WRONLY | O_CREAT | O_EXCL, near);
  file.Write(SafetensorsHeader(specs, {}));
  for (const TensorSpec& spec : specs)
    file.Write(BytesOf(tensors.at(spec.name).cpu().contiguous()));
  return SafetensorsFile(staging.path(), mapping).tensors();
}

}  // namespace winnow
