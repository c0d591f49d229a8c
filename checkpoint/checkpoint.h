#pragma once

#include <mutex>
#include <string>

#include "checkpoint/format/expert_format.h"
#include "checkpoint/inventory.h"

namespace winnow {

// A model's folder, with its weights memory-mapped. Opening it reads no weights, but checks every
// tensor's name and shape against the config and throws an InputError on a mismatch. Experts are
// numbered by router slot, so a compact checkpoint is read exactly like a stock one.
class Checkpoint {
 public:
  explicit Checkpoint(const Path& folder);
  // Opens `folder` with a `config` that has already been read from it.
  Checkpoint(const Path& folder, const ModelConfig& config, Mapping mapping = Mapping::kReadOnly);
  // Takes `shards` in place of the folder's own files.
  Checkpoint(Path folder, ModelConfig config, Shards shards);

  const Path& folder() const { return folder_; }
  const ModelConfig& config() const { return config_; }
  const Shards& shards() const { return shards_; }
  const Inventory& inventory() const { return inventory_; }
  // Returns how the MoE blocks name and store their tensors. Must not be called for a dense model.
  const MoeLayout& layout() const { return *inventory_.layout; }
  // Returns the element type of the embedding, or bfloat16 if that is FP8.
  at::ScalarType dtype() const {
    return Embedding().element_size() == 1 ? at::kBFloat16 : Embedding().scalar_type();
  }

  // Returns the token embedding as a view of the mapped file.
  const Tensor& Embedding() const;  // [vocabulary, hidden]
  // Returns the output head, [vocabulary, hidden], as Weight() does. Returns the embedding if no
  // separate head is stored.
  Tensor OutputHead(at::Device device = at::kCPU) const;
  // Returns the weight with this full name, or an undefined tensor if there is none. A plain weight
  // is a view of the mapped file; a quantised one is decoded on `device`.
  Tensor Weight(const std::string& name, at::Device device = at::kCPU) const;
  // Returns a layer's router weight as a view of the mapped file, or decoded on the CPU.
  Tensor Router(int layer) const;  // [experts, hidden]
  // Returns the expert behind router slot `expert`. Its matrices are views of the mapped file,
  // unless they must be decoded or transposed, which happens on `device`.
  Expert ExpertAt(int layer, int expert, at::Device device = at::kCPU) const;
  // Returns the tensors of the expert behind router slot `expert`, as undecoded views.
  StoredExpert Stored(int layer, int expert) const;
  // Takes an expert's mapped pages out of this process's memory.
  void Evict(int layer, int expert) const;

  // Returns the index, among the layer's stored experts, of the one behind router slot `expert`.
  int StoredIndex(int layer, int expert) const;

  // A hash of the config and of every byte of the weights. The first call reads them all.
  const std::string& Fingerprint() const;

 private:
  Path folder_;
  ModelConfig config_;
  Shards shards_;
  Inventory inventory_;
  mutable std::once_flag hashed_;
  mutable std::string fingerprint_;
};

}  // namespace winnow
