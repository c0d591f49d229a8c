#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/json.h"

namespace winnow {

// A run's folder, locked against other runs. Its ledger, winnow-run.json, records for each stage a
// fingerprint of what made the output, and a hash of the output itself.
class RunFolder {
 public:
  // Throws an InputError unless `path` is new, empty or a run's folder. Returns the date that a run
  // there has fixed, or an empty string.
  static std::string Check(const Path& path);

  // `common` is what every stage depends on.
  RunFolder(const Path& path, const std::string& date, Json common);

  const Path& path() const { return path_; }
  int reused() const { return reused_; }
  // The tuned kernels that had failed their check in this run's stages, reused ones included.
  std::vector<std::string> kernel_fallbacks() const {
    return {fallbacks_.begin(), fallbacks_.end()};
  }

  // Has `produce` write the file or folder `output`, a relative path, unless it is there,
  // unchanged, from the same `inputs`. Returns a hash of it, for the inputs of later stages.
  std::string Stage(const std::string& output, const Json& inputs,
                    const std::function<void(const Path&)>& produce);

 private:
  void RemoveOwnFolder(const std::string& output);
  void SaveLedger() const;

  Path path_;
  std::optional<File> lock_;
  Json common_;
  Json ledger_;
  int reused_ = 0;
  std::set<std::string> fallbacks_;
};

}  // namespace winnow
