#include "io/atomic_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>
#include <set>
#include <vector>

#include "io/error.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrefix = ".winnow-";
constexpr const char* kSuffix = ".partial";

std::mutex staged_mutex;
std::set<Path> staged;

// Absolute, with links followed and no final slash.
Path Resolve(const Path& path) {
  if (path.empty()) throw InputError("the output's path is empty");
  std::error_code error;
  const Path resolved = fs::weakly_canonical(fs::absolute(path), error);
  if (error) throw InputError(path, ": cannot write: ", error.message());
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

Path NearestExistingParent(const Path& resolved) {
  Path parent = resolved.parent_path();
  while (!fs::exists(parent)) parent = parent.parent_path();
  return parent;
}

void CheckWritable(const Path& path) {
  const Path parent = NearestExistingParent(Resolve(path));
  if (!fs::is_directory(parent)) throw InputError(path, ": ", parent, " is not a folder");
  if (access(parent.c_str(), W_OK | X_OK) != 0) {
    throw InputError(path, ": cannot write in ", parent, ": ", std::strerror(errno));
  }
}

}  // namespace

void CheckOutputFile(const Path& path, bool replace) {
  CheckWritable(path);
  if (!fs::exists(path)) return;
  if (!fs::is_regular_file(path)) throw InputError(path, ": exists and is not a regular file");
  if (!replace) throw InputError(path, ": exists; choose another name, or give --force");
}

void CheckOutputFolder(const Path& path) {
  CheckWritable(path);
  if (!fs::exists(path)) return;
  if (!fs::is_directory(path)) throw InputError(path, ": exists and is not a folder");
  if (!fs::is_empty(path)) {
    throw InputError(path, ": the output folder is not empty (it holds ",
                     fs::directory_iterator(path)->path().filename(), "); choose a new one");
  }
}

Staging::Staging(const Path& target)
    : target_(Resolve(target)),
      path_(NearestExistingParent(target_) /
            Concat(kPrefix, std::hex, getpid(), "-", std::random_device()(), kSuffix)) {
  const std::lock_guard lock(staged_mutex);
  staged.insert(path_);
}

Staging::~Staging() {
  const std::lock_guard lock(staged_mutex);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  staged.erase(path_);
}

void Staging::Commit() {
  const std::lock_guard lock(staged_mutex);
  std::error_code error;
  fs::create_directories(target_.parent_path(), error);
  if (!error) fs::rename(path_, target_, error);
  if (error) throw InputError(target_, ": cannot write: ", error.message());
}

void AbandonStagedOutputs() {
  staged_mutex.lock();
  std::error_code ignored;
  for (const Path& path : staged) fs::remove_all(path, ignored);
}

void RemoveStagedLeftovers(const Path& folder) {
  std::vector<Path> leftovers;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kPrefix) && name.ends_with(kSuffix)) leftovers.push_back(entry.path());
  }
  for (const Path& path : leftovers) fs::remove_all(path);
}

AtomicFile::AtomicFile(const Path& target)
    : staging_(target), file_(staging_.path(), O_WRONLY | O_CREAT | O_EXCL, target) {}

void AtomicFile::Commit() {
  file_.Sync();
  staging_.Commit();
}

void WriteFileAtomically(const Path& target, std::string_view contents) {
  AtomicFile file(target);
  file.Write(contents);
  file.Commit();
}

}  // namespace winnow
