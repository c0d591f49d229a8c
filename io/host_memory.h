// The host's memory, as Linux reports it.
#pragma once

#include <cstdint>

#include "io/files.h"

namespace winnow {

// Makes malloc keep freed memory for reuse; call it at the start of a program. A layer's
// temporaries are large and short-lived, and by default each would be mapped, faulted in page by
// page, and unmapped again.
void KeepFreedMemory();
// Does the same while it lives, for work within another program, and then returns what was kept.
// glibc cannot say how it was set, so it is left with the limits that it reaches by itself once a
// program has freed a block of 32 MB. If the environment tunes malloc, this does nothing.
class KeepingFreedMemory {
 public:
  KeepingFreedMemory();
  ~KeepingFreedMemory();
  KeepingFreedMemory(const KeepingFreedMemory&) = delete;
  KeepingFreedMemory& operator=(const KeepingFreedMemory&) = delete;

 private:
  const bool active_;
};
// Returns the freed memory that malloc has kept to the kernel.
void ReturnFreedMemory();

// Returns the bytes of memory that the kernel reports as available, capped by the limits of this
// process's control groups. `root` is as for ControlGroups().
int64_t FreeHostMemory(const Path& root = "/");
// Returns this process's resident memory in bytes, including the pages of mapped files.
int64_t ResidentMemory();

}  // namespace winnow
