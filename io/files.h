#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace winnow {

using Path = std::filesystem::path;

// An open file that closes itself. Failures are InputErrors that name the file and the cause.
class File {
 public:
  // Opens `path` with the `flags` of open(2). Errors name `shown`, if given, instead of `path`.
  File(const Path& path, int flags, const Path& shown = {});
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  int descriptor() const { return descriptor_; }
  void Seek(int64_t offset);
  void Write(std::string_view bytes);
  // Starts writing a byte range of the file to the disk, without waiting for it.
  void StartSync(int64_t offset, int64_t size) const;
  // Returns once the contents are on the disk.
  void Sync();
  // Takes an exclusive flock, held until the file closes. Returns false if another holds it.
  bool TryLock();

 private:
  Path shown_;
  int descriptor_;
};

inline constexpr int64_t kWholeFile = INT64_MAX;

// Passes at most `most` bytes of a file or a pipe, starting at `offset`, to `consume` in pieces.
void StreamFile(const Path& path, const std::function<void(std::string_view)>& consume,
                int64_t offset = 0, int64_t most = kWholeFile);
std::string ReadFile(const Path& path);
// Returns the file's contents. Throws an InputError if it is larger than `mebibytes`, without
// reading it all, or if it is a Git LFS pointer.
std::string ReadAtMost(const Path& path, int64_t mebibytes);

// What a write to a mapped file's memory does.
enum class Mapping {
  kReadOnly,     // it crashes the process
  kCopyOnWrite,  // it changes this mapping alone. Such a mapping's pages are never evicted
};

// A whole file, mapped. The file itself never changes through it.
class MappedFile {
 public:
  explicit MappedFile(const Path& path, Mapping mapping = Mapping::kReadOnly);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<const char> bytes() const { return {data_, size_}; }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
};

// Takes the pages of every read-only MappedFile out of this process's memory. They come back when
// they are next read.
void EvictMappedFiles();
// Takes the pages around `part` out of this process's memory. Does nothing unless `part` lies in a
// MappedFile.
void EvictMapped(std::span<const char> part);

}  // namespace winnow
