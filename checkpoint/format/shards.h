#pragma once

#include <map>
#include <string>
#include <vector>

#include "checkpoint/format/safetensors.h"

namespace winnow {

// The safetensors files of a checkpoint, as one set of tensors.
class Shards {
 public:
  // `entry` is a safetensors file in `folder`, or an index that lists such files.
  Shards(const Path& folder, const std::string& entry, Mapping mapping = Mapping::kReadOnly);

  const std::vector<SafetensorsFile>& files() const { return files_; }
  // For each tensor, the index of its file.
  const std::map<std::string, int>& locations() const { return locations_; }

  bool Has(const std::string& name) const { return locations_.contains(name); }
  const SafetensorsFile& FileOf(const std::string& name) const {
    return files_[locations_.at(name)];
  }
  const Tensor& Get(const std::string& name) const {
    return FileOf(name).Get(stored_names_.empty() ? name : stored_names_.at(name));
  }

  // Returns a view of some of the tensors under other names. `names` maps the new to the old.
  Shards Renamed(std::map<std::string, std::string> names) const;

 private:
  void Open(const Path& path);
  void OpenIndexed(const Path& folder, const Path& index);

  Mapping mapping_;
  std::vector<SafetensorsFile> files_;
  std::map<std::string, int> locations_;
  std::map<std::string, std::string> stored_names_;  // empty unless it is Renamed()
};

}  // namespace winnow
