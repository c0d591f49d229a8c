#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/config.h"
#include "checkpoint/shards.h"
#include "ops/experts.h"

namespace winnow {

// A model's folder, mapped. Opening it checks every tensor against the config, and reads no
// weights. Experts are numbered by router slot, so a compact checkpoint reads like its stock twin.
class Checkpoint {
 public:
  explicit Checkpoint(const Path& folder);

  const Path& folder() const { return folder_; }
  const ModelConfig& config() const { return config_; }
  const Shards& shards() const { return shards_; }
  // Of the MoE blocks; a dense model has none.
  const MoeLayout& layout() const { return *layout_; }
  // The embedding's type.
  at::ScalarType dtype() const;

  // The rest return views of the mapping.
  const Tensor& Embedding() const;  // [vocabulary, hidden]
  const Tensor& OutputHead() const;
  const Tensor& Router(int layer) const;  // [experts, hidden]
  Tensor ExpertMatrix(int layer, int expert, Matrix matrix) const;
  Expert ExpertAt(int layer, int expert) const;
  // One expert's share of a stored tensor.
  Tensor ExpertSlice(int layer, int expert, const ExpertTensor& tensor) const;

  std::string RouterName(int layer) const;
  // A fused tensor's name ignores `stored_expert`.
  std::string ExpertName(int layer, int stored_expert, const ExpertTensor& tensor) const;
  bool InMoeBlock(const std::string& name) const { return moe_tensors_.contains(name); }
  // Which of the layer's stored experts is behind a router slot.
  int StoredExpert(int layer, int expert) const;

  // A hash of the config and of every byte of the weights. The first call reads them all.
  const std::string& Fingerprint() const;

 private:
  void ChooseLayout();
  void CheckTensors();

  Path folder_;
  ModelConfig config_;
  Shards shards_;
  const MoeLayout* layout_ = nullptr;
  std::set<std::string> moe_tensors_;
  mutable std::once_flag hashed_;
  mutable std::string fingerprint_;
};

}  // namespace winnow
