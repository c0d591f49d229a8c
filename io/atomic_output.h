#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/error.h"
#include "io/files.h"

namespace winnow {

// Throws an InputError unless a file can be created at `path`. An existing file is an error unless
// `replace` is set.
void CheckOutputFile(const Path& path, bool replace);
// Throws an InputError unless `path` is an empty, writable folder or can be created. Entries named
// by HiddenPath() are ignored.
void CheckOutputFolder(const Path& path);

// Returns the free bytes on the disk that holds, or would hold, `path`.
int64_t FreeDisk(const Path& path);
// Throws an InputError if FreeDisk(path) is below `bytes`. `what` names the output in the message.
void RequireFreeDisk(const Path& path, int64_t bytes, const std::string& what);

// Returns a hidden path for temporary work on `target`, on the same file system. Every process gets
// the same path, and once something exists there the path stays the same even if the missing
// parents of `target` are created.
Path HiddenPath(const Path& target, const std::string& suffix);

// Says that other work holds the claim on an output.
struct OutputBusy : InputError {
  using InputError::InputError;
};

// A lock that keeps other processes from claiming the same output. Taking it removes what killed
// processes were staging for that output.
class OutputClaim {
 public:
  // Throws an OutputBusy that ends in `refusal` if another process holds the claim.
  OutputClaim(const Path& target, const std::string& refusal);
  ~OutputClaim();

 private:
  Path path_;
  std::optional<File> lock_;  // of a file, since NFS does not share the lock of a folder
};

// A hidden path where an output is built, on the output's own file system. Unless it is committed
// it is removed, and the output's missing parent folders are never made.
class Staging {
 public:
  explicit Staging(const Path& target);
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  const Path& path() const { return path_; }
  // Renames what is at path() to the target, replacing a file there. If the target is an existing
  // folder, it must be empty, and the staged entries are moved into it one by one, ending with the
  // entry named `last`.
  void Commit(const std::string& last = "");

 private:
  Path target_;
  Path path_;
};

// Removes what this process is staging, and stops its threads from staging or committing more. For
// a process that is about to end.
void AbandonStagedOutputs();
// Removes what killed processes were staging below `folder`, which no other process may be using.
void RemoveStagedLeftovers(const Path& folder);

// A file that appears whole, on Commit(), or not at all. It replaces what is at `target`.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& target);

  void Write(std::string_view bytes) { file_.Write(bytes); }
  void Commit();

 private:
  Staging staging_;
  File file_;
};

void WriteFileAtomically(const Path& target, std::string_view contents);

}  // namespace winnow
