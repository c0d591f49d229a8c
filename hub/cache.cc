#include "hub/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "io/atomic_output.h"
#include "io/context.h"
#include "io/error.h"
#include "io/hash.h"
#include "io/json.h"
#include "io/progress.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

constexpr int kListingFormat = 1;

void MakeFolder(const Path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError(path, ": cannot make this folder of the cache: ", error.message());
}

// The SHA-1 of `prefix` followed by the file.
std::string Sha1OfFile(const std::string& prefix, const Path& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  bool done = context && EVP_DigestInit_ex(context.get(), EVP_sha1(), nullptr) == 1;
  const auto add = [&](std::string_view piece) {
    done = done && EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1;
  };
  add(prefix);
  StreamFile(path, add);
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  if (!done || EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL could not compute a SHA-1");
  }
  return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
}

bool HasItsHash(const Path& path, const HubFile& file) {
  if (!file.label.empty()) return true;
  if (!file.sha256.empty()) return Sha256OfFile(path) == file.sha256;
  // Git hashes a header and the contents. A mirror's ETag may be the hash of the contents alone.
  const std::string header = Concat("blob ", SizeOfFile(path).value_or(0), '\0');
  return Sha1OfFile(header, path) == file.git_hash || Sha1OfFile("", path) == file.git_hash;
}

bool HasItsSize(const Path& path, const HubFile& file) {
  const std::optional<int64_t> size = SizeOfFile(path);
  return size && (*size == file.size || file.size == kUnknownSize);
}

}  // namespace

std::optional<int64_t> SizeOfFile(const Path& path) {
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(path, error));
  return error ? std::nullopt : std::optional(size);
}

HubCache::HubCache(const Path& root, const HubName& name)
    : root_(root),
      folder_(root /
              absl::StrCat(name.kind(), "--", absl::StrReplaceAll(name.repository, {{"/", "--"}}))),
      locks_(root / ".locks" / folder_.filename()) {}

bool HubCache::IsWritable() const { return access(folder_.c_str(), W_OK) == 0; }

void HubCache::Create() const {
  for (const Path& folder : {folder_ / "blobs", folder_ / "snapshots", locks_}) MakeFolder(folder);
  // Backup programs skip a folder that has this tag.
  const Path tag = root_ / "CACHEDIR.TAG";
  if (!SizeOfFile(tag) && access(root_.c_str(), W_OK) == 0) {
    WriteFileAtomically(tag, "Signature: 8a477f597d28d172789f06886806bc55\n");
  }
}

std::optional<std::string> HubCache::ReadRef(const std::string& revision) const {
  const Path path = folder_ / "refs" / revision;
  if (!SizeOfFile(path)) return std::nullopt;
  std::string commit = ReadFile(path);
  absl::StripAsciiWhitespace(&commit);
  return IsGitHash(commit) ? std::optional(commit) : std::nullopt;
}

void HubCache::WriteRef(const std::string& revision, const std::string& commit) const {
  if (revision == commit || ReadRef(revision) == commit) return;
  WriteFileAtomically(folder_ / "refs" / revision, commit);
}

std::optional<HubListing> HubCache::ReadListing(const std::string& commit) const {
  try {
    const Json document = ReadJson(folder_ / "trees" / (commit + ".json"));
    const Json& files = Member(document, "files");
    if (Get<int>(document, "format_version") != kListingFormat || !files.is_object()) {
      return std::nullopt;
    }
    HubListing listing;
    for (auto entry = files.begin(); entry != files.end(); ++entry) {
      const HubFile file = {.path = entry.key(),
                            .size = Get<int64_t>(*entry, "size"),
                            .git_hash = Get<std::string>(*entry, "blob_id"),
                            .sha256 = Find<std::string>(*entry, "lfs_sha256").value_or("")};
      CheckHubFile(file);
      listing[file.path] = file;
    }
    return listing;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void HubCache::WriteListing(const std::string& commit, const HubListing& listing) const {
  SortedJson files = SortedJson::object();
  for (const auto& [path, file] : listing) {
    SortedJson& entry = files[path];
    entry["size"] = file.size;
    entry["blob_id"] = file.git_hash;
    if (!file.sha256.empty()) {
      entry["lfs_sha256"] = file.sha256;
      entry["lfs_size"] = file.size;
    }
    if (!file.xet_hash.empty()) entry["xet_hash"] = file.xet_hash;
  }
  const SortedJson document = {{"format_version", kListingFormat}, {"files", std::move(files)}};
  WriteFileAtomically(folder_ / "trees" / (commit + ".json"), document.dump(1));
}

HubListing HubCache::ListSnapshot(const std::string& commit) const {
  HubListing listing;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(Snapshot(commit), absent)) {
    const std::string name = entry.path().filename();
    if (const auto size = SizeOfFile(entry.path())) listing[name] = {.path = name, .size = *size};
  }
  return listing;
}

bool HubCache::Holds(const std::string& commit, const HubFile& file) const {
  return HasItsSize(Snapshot(commit) / file.path, file);
}

bool HubCache::HoldsBlob(const HubFile& file) const { return HasItsSize(Blob(file), file); }

std::unique_ptr<File> HubCache::Lock(const HubFile& file) const {
  for (;;) {
    auto lock = std::make_unique<File>(locks_ / (file.blob() + ".lock"), O_RDWR | O_CREAT);
    if (!lock->TryLock()) {
      Note(absl::StrCat("waiting for another download of ", file.path));
      while (!lock->TryLock()) Pause(0.05);
    }
    // A lock on a file that its last holder deleted keeps nobody out.
    struct stat status = {};
    if (fstat(lock->descriptor(), &status) != 0 || status.st_nlink > 0) return lock;
  }
}

bool HubCache::Publish(const HubFile& file) const {
  const Path partial = PartialBlob(file);
  if (!HasItsHash(partial, file)) return false;
  File(partial, O_WRONLY).Sync();
  std::error_code error;
  fs::rename(partial, Blob(file), error);
  if (error) throw InputError(Blob(file), ": cannot write: ", error.message());
  return true;
}

void HubCache::Link(const std::string& commit, const HubFile& file) const {
  if (Holds(commit, file)) return;
  const Path link = Snapshot(commit) / file.path;
  MakeFolder(link.parent_path());
  std::error_code error;
  fs::remove(link, error);
  fs::create_symlink(Blob(file).lexically_relative(link.parent_path()), link, error);
  if (error) {
    throw InputError(link, ": cannot make a symbolic link: ", error.message(),
                     " (HF_HUB_CACHE chooses the cache's folder)");
  }
}

}  // namespace winnow
