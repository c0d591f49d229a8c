#include "io/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "io/context.h"
#include "io/error.h"
#include "io/lfs_pointer.h"

namespace winnow {
namespace {

std::mutex mappings_mutex;
std::map<char*, size_t, std::less<>> mappings;  // the size of each

[[noreturn]] void Fail(const Path& path, const char* action) {
  throw InputError(path, ": cannot ", action, ": ", std::strerror(errno));
}

}  // namespace

File::File(const Path& path, int flags, const Path& shown)
    : shown_(shown.empty() ? path : shown),
      descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) Fail(shown_, (flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

File::~File() { close(descriptor_); }

void File::Seek(int64_t offset) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) Fail(shown_, "seek");
}

void File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) Fail(shown_, "write");
    bytes.remove_prefix(written);
  }
}

// A failure shows in Sync().
void File::StartSync(int64_t offset, int64_t size) const {
  sync_file_range(descriptor_, offset, size, SYNC_FILE_RANGE_WRITE);
}

void File::Sync() {
  if (fsync(descriptor_) != 0) Fail(shown_, "write");
}

bool File::TryLock() {
  if (TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX | LOCK_NB)) == 0) return true;
  if (errno != EWOULDBLOCK) Fail(shown_, "lock");
  return false;
}

void StreamFile(const Path& path, const std::function<void(std::string_view)>& consume,
                int64_t offset, int64_t most) {
  File file(path, O_RDONLY);
  if (offset > 0) file.Seek(offset);
  std::string piece(size_t{1} << 20, '\0');
  while (most > 0) {
    ThrowIfStopped();
    const ssize_t size = TEMP_FAILURE_RETRY(
        read(file.descriptor(), piece.data(), std::min(std::ssize(piece), most)));
    if (size < 0) Fail(path, "read");
    if (size == 0) return;
    consume({piece.data(), static_cast<size_t>(size)});
    most -= size;
  }
}

std::string ReadFile(const Path& path) {
  std::string contents;
  StreamFile(path, [&](std::string_view piece) { contents += piece; });
  return contents;
}

std::string ReadAtMost(const Path& path, int64_t mebibytes) {
  const int64_t most = mebibytes << 20;
  const auto require_within = [&](uintmax_t size) {
    if (std::cmp_greater(size, most)) {
      throw InputError(path, ": is larger than the limit of ", mebibytes, " MiB");
    }
  };
  std::error_code unknown;  // for a pipe
  if (const uintmax_t size = file_size(path, unknown); !unknown) require_within(size);
  std::string text;
  const auto append = [&](std::string_view piece) { text += piece; };
  StreamFile(path, append, 0, most + 1);
  require_within(text.size());
  RefuseLfsPointer(path, text);
  return text;
}

MappedFile::MappedFile(const Path& path, Mapping mapping) {
  const File file(path, O_RDONLY);
  if (!std::filesystem::is_regular_file(path)) throw InputError(path, ": is not a regular file");
  size_ = std::filesystem::file_size(path);
  if (size_ == 0) return;
  const bool read_only = mapping == Mapping::kReadOnly;
  // Without MAP_NORESERVE, Linux would refuse a writable file that is larger than the memory.
  void* data = mmap(nullptr, size_, read_only ? PROT_READ : PROT_READ | PROT_WRITE,
                    read_only ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE, file.descriptor(), 0);
  if (data == MAP_FAILED) Fail(path, "map");
  data_ = static_cast<char*>(data);
  if (!read_only) return;  // eviction would undo the writes
  const std::lock_guard lock(mappings_mutex);
  mappings[data_] = size_;
}

MappedFile::~MappedFile() {
  if (data_ == nullptr) return;
  const std::lock_guard lock(mappings_mutex);
  mappings.erase(data_);
  munmap(data_, size_);
}

void EvictMappedFiles() {
  const std::lock_guard lock(mappings_mutex);
  for (const auto& [data, size] : mappings) madvise(data, size, MADV_DONTNEED);
}

// Reading one page maps its neighbours too, up to the span of one page table.
void EvictMapped(std::span<const char> part) {
  constexpr size_t kNeighbourhood = 2 << 20;
  const std::lock_guard lock(mappings_mutex);
  const auto after = mappings.upper_bound(part.data());
  if (after == mappings.begin()) return;
  const auto& [data, size] = *std::prev(after);
  const size_t offset =
      reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(data);
  if (offset >= size) return;
  const size_t begin =
      std::max(offset / kNeighbourhood, size_t{1}) * kNeighbourhood - kNeighbourhood;
  madvise(data + begin, std::min(size, offset + part.size() + kNeighbourhood) - begin,
          MADV_DONTNEED);
}

}  // namespace winnow
