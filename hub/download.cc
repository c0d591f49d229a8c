#include "hub/download.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <exception>
#include <future>
#include <map>

#include <absl/strings/str_cat.h>

#include "io/context.h"
#include "io/error.h"
#include "io/progress.h"
#include "io/units.h"

namespace winnow {
namespace {

constexpr size_t kConnections = 4;
// The second starts from nothing, in case the fault lay in what an earlier process left.
constexpr int kAttempts = 2;

struct Job {
  HubFile file;
  int64_t counted;  // how much of it the progress bar has been told of
};

struct TooLong : std::exception {};
struct Abandoned : std::exception {};

class Downloader {
 public:
  Downloader(const HubCache& cache, const std::string& commit, Progress& progress)
      : cache_(cache), commit_(commit), progress_(progress) {}

  // Throws the first failure, which stops the other jobs.
  void Run(const HubClient& client, std::vector<Job>& jobs) {
    std::atomic<size_t> next = 0;
    std::exception_ptr failure;
    const auto work = [&] {
      try {
        HubClient own = client.Fork();
        for (size_t i = next++; i < jobs.size() && !failed_; i = next++) Obtain(own, jobs[i]);
      } catch (...) {
        if (!failed_.exchange(true)) failure = std::current_exception();
      }
    };
    std::vector<std::future<void>> threads;
    while (threads.size() < std::min(kConnections, jobs.size()))
      threads.push_back(std::async(std::launch::async, InCurrentContext(work)));
    for (const std::future<void>& thread : threads) {
      while (thread.wait_for(kStopTick) != std::future_status::ready) ThrowIfStopped();
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  void Obtain(HubClient& client, Job& job) {
    const HubFile& file = job.file;
    const auto lock = cache_.Lock(file);
    for (int attempt = 1; !cache_.HoldsBlob(file); ++attempt) {
      const std::string damage = Receive(client, job);
      if (damage.empty()) break;
      unlink(cache_.PartialBlob(file).c_str());
      if (attempt == kAttempts) throw InputError(file.path, ": the download is damaged: ", damage);
      Note(absl::StrCat(file.path, ": ", damage, "; starting again"));
    }
    Count(job, file.size);
    cache_.Link(commit_, file);
  }

  // Completes the partial blob and publishes it, or says what is wrong with it.
  std::string Receive(HubClient& client, Job& job) {
    const HubFile& file = job.file;
    const Path path = cache_.PartialBlob(file);
    // Without a size, what an earlier process left cannot be told from a whole file.
    const bool is_sized = file.size != kUnknownSize;
    File partial(path, O_WRONLY | O_CREAT | O_APPEND | (is_sized ? 0 : O_TRUNC));
    int64_t size = SizeOfFile(path).value_or(0);
    const auto append = [&](int64_t offset, std::string_view piece) {
      if (failed_) throw Abandoned();
      if (offset < size && ftruncate(partial.descriptor(), offset) != 0) {
        throw InputError(path, ": cannot write: ", std::strerror(errno));
      }
      size = offset + std::ssize(piece);
      if (is_sized && size > file.size) throw TooLong();
      partial.Write(piece);
      Count(job, size);
    };
    try {
      if (!is_sized || size < file.size) client.Download(commit_, file, size, append);
    } catch (const TooLong&) {
      return absl::StrCat("it has more than the ", file.size, " bytes that the hub lists");
    }
    if (is_sized && size != file.size) {
      return absl::StrCat("it has ", size, " bytes, and the hub lists ", file.size);
    }
    return cache_.Publish(file) ? "" : absl::StrCat("its hash is not ", file.blob());
  }

  void Count(Job& job, int64_t bytes) {
    if (job.file.size == kUnknownSize) return;
    progress_.Advance(bytes - job.counted);
    job.counted = bytes;
  }

  const HubCache& cache_;
  const std::string& commit_;
  Progress& progress_;
  std::atomic<bool> failed_ = false;
};

void CheckRoom(const Path& folder, int64_t bytes) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(folder, error);
  // Some network file systems report no capacity at all.
  if (error || space.capacity == 0 || space.available >= static_cast<uintmax_t>(bytes)) return;
  throw InputError("the download needs ", FormatBytes(bytes), ", but ", folder, " has ",
                   FormatBytes(static_cast<int64_t>(space.available)),
                   " free (HF_HUB_CACHE chooses the cache's folder)");
}

}  // namespace

void DownloadFiles(const HubClient& client, const HubCache& cache, const std::string& commit,
                   const std::vector<HubFile>& files, const std::string& label) {
  std::map<std::string, HubFile> absent;  // by blob, since files may have the same contents
  for (const HubFile& file : files) {
    if (!cache.Holds(commit, file) && !cache.HoldsBlob(file)) absent.emplace(file.blob(), file);
  }
  std::vector<Job> jobs;
  int64_t total = 0;
  int64_t done = 0;
  for (const auto& [blob, file] : absent) {
    const int64_t size = file.size == kUnknownSize ? 0 : file.size;
    jobs.push_back({file, std::min(SizeOfFile(cache.PartialBlob(file)).value_or(0), size)});
    if (__builtin_add_overflow(total, size, &total)) {
      throw InputError(file.path, ": its size is ", file.size);
    }
    done += jobs.back().counted;
  }
  if (!jobs.empty()) {
    CheckRoom(cache.folder(), total - done);
    const auto is_unsized = [](const Job& job) { return job.file.size == kUnknownSize; };
    const std::string amount =
        std::any_of(jobs.begin(), jobs.end(), is_unsized) ? "files" : FormatBytes(total);
    Progress progress(absl::StrCat("downloading ", amount, " of ", label), total, done);
    Downloader(cache, commit, progress).Run(client, jobs);
  }
  for (const HubFile& file : files) {
    if (cache.Holds(commit, file)) continue;
    const auto lock = cache.Lock(file);
    cache.Link(commit, file);
  }
}

}  // namespace winnow
