#include "io/host_memory.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

#include "io/cgroup.h"

namespace winnow {
namespace {

// From a file of lines such as "VmRSS: 120 kB".
std::optional<int64_t> BytesUnder(const Path& file, const std::string& label) {
  std::ifstream lines(file);
  for (std::string word; lines >> word;) {
    if (int64_t kib = 0; word == label && lines >> kib) return kib * 1024;
  }
  return std::nullopt;
}

bool EnvironmentTunesMalloc() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return is_set("MALLOC_MMAP_MAX_") || is_set("MALLOC_MMAP_THRESHOLD_") ||
         is_set("MALLOC_TRIM_THRESHOLD_") || is_set("GLIBC_TUNABLES");
}

}  // namespace

void KeepFreedMemory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

KeepingFreedMemory::KeepingFreedMemory() : active_(!EnvironmentTunesMalloc()) {
  if (active_) KeepFreedMemory();
}

KeepingFreedMemory::~KeepingFreedMemory() {
  if (!active_) return;
  mallopt(M_MMAP_MAX, 65'536);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ReturnFreedMemory();
}

void ReturnFreedMemory() { malloc_trim(0); }

int64_t ResidentMemory() { return BytesUnder("/proc/self/status", "VmRSS:").value_or(0); }

int64_t FreeHostMemory(const Path& root) {
  int64_t free = BytesUnder(root / "proc/meminfo", "MemAvailable:").value_or(int64_t{4} << 30);
  for (const Path& group : ControlGroups("memory", root)) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {  // versions 2 and 1
      if (int64_t limit = 0; std::ifstream(group / file) >> limit) free = std::min(free, limit);
    }
  }
  return free;
}

}  // namespace winnow
