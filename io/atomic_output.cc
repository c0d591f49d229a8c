#include "io/atomic_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>
#include <set>
#include <vector>

#include <absl/strings/str_cat.h>

#include "io/error.h"
#include "io/hash.h"
#include "io/units.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrefix = ".winnow-";
constexpr const char* kSuffix = ".partial";

std::mutex staged_mutex;
std::set<Path> staged;

void Discard(const Path& path) {
  const std::lock_guard lock(staged_mutex);
  std::error_code ignored;
  fs::remove_all(path, ignored);
  staged.erase(path);
}

// Absolute, with links followed and no final slash.
Path Resolve(const Path& path) {
  if (path.empty()) throw InputError("the output's path is empty");
  std::error_code error;
  const Path resolved = fs::weakly_canonical(fs::absolute(path), error);
  if (error) throw InputError(path, ": cannot write: ", error.message());
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

// Where the output is staged: in itself if it is a folder, else in its nearest existing parent.
Path Workplace(const Path& resolved) {
  Path folder = fs::is_directory(resolved) ? resolved : resolved.parent_path();
  while (!fs::exists(folder)) folder = folder.parent_path();
  return folder;
}

Path HiddenIn(const Path& folder, const Path& resolved, const std::string& suffix) {
  const std::string hash = Sha256(resolved.lexically_relative(folder).string());
  return folder / absl::StrCat(kPrefix, hash.substr(0, 12), suffix);
}

void CheckWritable(const Path& path) {
  if (path == "-") throw InputError("the output must be a path, and '-' is none");
  if (fs::exists(path) && !fs::is_regular_file(path) && !fs::is_directory(path)) {
    throw InputError(path, ": is neither a regular file nor a folder");
  }
  const Path resolved = Resolve(path);
  if (fs::is_symlink(resolved)) {
    throw InputError(path, ": is a link to ", fs::read_symlink(resolved), ", which does not exist");
  }
  const Path folder = Workplace(resolved);
  if (!fs::is_directory(folder)) throw InputError(path, ": ", folder, " is not a folder");
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    throw InputError(path, ": cannot write in ", folder, ": ", std::strerror(errno));
  }
}

bool IsStaged(const Path& path, const std::string& prefix = kPrefix) {
  const std::string name = path.filename();
  return name.starts_with(prefix) && name.ends_with(kSuffix);
}

void RequireEmpty(const Path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (const std::string name = entry.path().filename(); !name.starts_with(kPrefix)) {
      throw InputError(folder, ": the output folder is not empty (it holds ", name,
                       "); choose a new one");
    }
  }
}

// The folder may be a mount point, a shell's working directory, or have its own owner and mode, so
// it is filled and not replaced.
void MoveUp(const Path& staged_folder, const std::string& last) {
  const Path target = staged_folder.parent_path();
  RequireEmpty(target);
  std::vector<Path> entries(fs::directory_iterator(staged_folder), {});
  std::partition(entries.begin(), entries.end(),
                 [&](const Path& path) { return path.filename() != last; });
  for (const Path& path : entries) fs::rename(path, target / path.filename());
}

}  // namespace

void CheckOutputFile(const Path& path, bool replace) {
  CheckWritable(path);
  if (!path.has_filename() || fs::is_directory(path)) {
    throw InputError(path, ": is a folder, and this output is a regular file");
  }
  if (fs::exists(path) && !replace) {
    throw InputError(path, ": exists; choose another name, or give --force");
  }
}

void CheckOutputFolder(const Path& path) {
  CheckWritable(path);
  if (!fs::exists(path)) return;
  if (!fs::is_directory(path)) throw InputError(path, ": exists and is not a folder");
  RequireEmpty(path);
}

int64_t FreeDisk(const Path& path) {
  return static_cast<int64_t>(fs::space(Workplace(Resolve(path))).available);
}

void RequireFreeDisk(const Path& path, int64_t bytes, const std::string& what) {
  if (const int64_t free = FreeDisk(path); bytes > free) {
    throw InputError(path, ": ", what, " takes ", FormatBytes(bytes), ", and the disk has ",
                     FormatBytes(free), " free");
  }
}

Path HiddenPath(const Path& target, const std::string& suffix) {
  const Path resolved = Resolve(target);
  // One that was made while a parent was missing lies further up.
  for (Path folder = Workplace(resolved); folder.has_relative_path();) {
    folder = folder.parent_path();
    std::error_code ignored;
    if (Path earlier = HiddenIn(folder, resolved, suffix); fs::exists(earlier, ignored))
      return earlier;
  }
  return HiddenIn(Workplace(resolved), resolved, suffix);
}

OutputClaim::OutputClaim(const Path& target, const std::string& refusal)
    : path_(HiddenPath(target, ".lock")) {
  // Its last holder may have removed the file between the opening and the locking.
  for (struct stat status = {}; status.st_nlink == 0;) {
    if (!lock_.emplace(path_, O_RDWR | O_CREAT, target).TryLock())
      throw OutputBusy(target, ": ", refusal);
    if (fstat(lock_->descriptor(), &status) != 0)
      throw InputError(path_, ": ", std::strerror(errno));
  }
  for (const Path& stem : {path_, HiddenPath(target, "")}) {
    for (const Path& path : std::vector<Path>(fs::directory_iterator(stem.parent_path()), {})) {
      if (IsStaged(path, stem.stem())) fs::remove_all(path);
    }
  }
  const std::lock_guard lock(staged_mutex);
  staged.insert(path_);
}

OutputClaim::~OutputClaim() { Discard(path_); }

Staging::Staging(const Path& target)
    : target_(Resolve(target)),
      path_(HiddenPath(target_,
                       Concat("-", std::hex, getpid(), "-", std::random_device()(), kSuffix))) {
  const std::lock_guard lock(staged_mutex);
  staged.insert(path_);
}

Staging::~Staging() { Discard(path_); }

void Staging::Commit(const std::string& last) {
  const std::lock_guard lock(staged_mutex);
  if (path_.parent_path() == target_ && fs::is_directory(path_)) return MoveUp(path_, last);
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
    if (IsStaged(entry.path())) leftovers.push_back(entry.path());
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
