#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/atomic_output.h"
#include "ops/tensor.h"

namespace winnow {

using NamedTensors = std::map<std::string, Tensor>;
using Metadata = std::map<std::string, std::string>;

// A mapped safetensors file. Opening it checks the header against the file's size, and reads no
// data.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const Path& path, Mapping mapping = Mapping::kReadOnly);

  const Path& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  // Views of the mapping, which each keeps alive.
  const NamedTensors& tensors() const { return tensors_; }
  // Throws an InputError if there is no such tensor.
  const Tensor& Get(const std::string& name) const;

 private:
  Path path_;
  std::shared_ptr<const MappedFile> mapping_;
  Metadata metadata_;
  NamedTensors tensors_;
};

// The name, element type and shape of a tensor in a safetensors file.
struct TensorSpec {
  std::string name;
  at::ScalarType dtype;
  std::vector<int64_t> shape;

  int64_t bytes() const;
};

// Returns a view of the bytes of `tensor`, which must be contiguous and on the CPU.
inline std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

// Takes a tensor's pages out of this process's memory, if it is a view of a mapped file.
inline void Evict(const Tensor& tensor) {
  if (tensor.defined()) EvictMapped(BytesOf(tensor));
}

// Returns the start of a safetensors file (the length field and the padded JSON header) whose data
// is in the order of `specs`.
std::string SafetensorsHeader(const std::vector<TensorSpec>& specs, const Metadata& metadata);
// Stably sorts `specs` by decreasing element size, so that every tensor in the file is aligned.
void SortWidestFirst(std::vector<TensorSpec>& specs);

// Writes a safetensors file tensor by tensor, so that they need never all be in memory. The file
// appears at its path only on Commit().
class SafetensorsWriter {
 public:
  // Writes the header. The tensors must then be appended in the order of `specs`.
  SafetensorsWriter(const Path& path, const std::vector<TensorSpec>& specs,
                    const Metadata& metadata);

  // Appends the next tensor, or its next rows. `tensor` may be on any device.
  void Append(const Tensor& tensor);
  // Publishes the file. Throws if the bytes appended do not add up to the size of `specs`.
  void Commit();

 private:
  AtomicFile file_;
  int64_t bytes_left_ = 0;
};

// Writes `tensors`, from any device, to a safetensors file that appears atomically.
void WriteSafetensors(const Path& path, const NamedTensors& tensors, const Metadata& metadata);

// Moves tensors out of memory: writes them to an unnamed file on the disk that holds, or would
// hold, `near`, and returns mapped views. The file lasts as long as the views.
NamedTensors Spill(const NamedTensors& tensors, const Path& near,
                   Mapping mapping = Mapping::kReadOnly);

}  // namespace winnow
