#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace winnow {

inline constexpr const char* kLedgerFile = "winnow-run.json";

// A run's record of what it wrote into its folder. The recorded hashes tell the run's own files
// from those that the user has changed or added, which are moved to kept/N/ and never replaced.
class RunLedger {
 public:
  // Reads the folder's ledger from its `file`. If it has none, the ledger is empty and is not
  // stored until Start().
  explicit RunLedger(Path folder, const char* file = kLedgerFile);

  // Returns the date that the run gives chat templates, or an empty string if no run has started.
  std::string date() const { return json_["date"]; }
  // Records the run's date, and stores the ledger.
  void Start(const std::string& date);

  // Returns the recorded stages. A stage is named by its output, a path within the folder.
  std::vector<std::string> Stages() const;
  // Returns the files of the results and the report, as paths within the folder.
  std::vector<std::string> Reports() const;
  // Returns the value of `key` in a stage's entry, or null if there is no such stage or key.
  const Json& Recorded(const std::string& stage, const std::string& key) const;
  // Stores the entry of a finished stage. `files` are those that BeforeStage() was called for.
  void Record(const std::string& stage, const Json& entry, const std::vector<std::string>& files);
  // Stores a new value of `key` in a finished stage's entry.
  void Amend(const std::string& stage, const std::string& key, const Json& value);

  // Moves `file` aside if the user has changed or added it. Call this before a stage writes the
  // file. `hash` is the file's recorded hash, or null.
  void BeforeStage(const std::string& file, const Json& hash);
  // Moves `file` and all the files in `folder` aside together if the user has changed or added any
  // of them. Call this before a stage writes a file that is of no use without the folder. `hashes`
  // has the recorded hashes of all those files, by path.
  void BeforeStage(const std::string& file, const std::string& folder, const Json& hashes);
  // Moves a file of the results or the report aside if the user has changed it, and records the
  // hash of its new `contents`. Call this before writing it, or with no contents before removing
  // it.
  void BeforeReport(const Path& path, std::string_view contents);

 private:
  void MoveToKept(const std::string& file);
  // Moves `file` to kept/N/ with a warning. `recorded` says whether the ledger has a hash of it.
  void Keep(const std::string& file, bool recorded);
  void Save() const;

  Path folder_;
  Path file_;
  bool stored_;
  Json json_;
  Path kept_;  // chosen when it is first needed
  bool warned_of_unrecorded_ = false;
};

// Returns the file's SHA-256, or null if there is no such file.
Json HashOrNull(const Path& path);

// Returns the files and links at any depth below a folder, as paths within it.
std::vector<std::string> FilesIn(const Path& folder);

}  // namespace winnow
