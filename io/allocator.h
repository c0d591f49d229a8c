#pragma once

#include <malloc.h>

namespace winnow {

// For a program to call first. A layer's temporaries are large and short-lived, and by default each
// would be mapped, faulted in page by page, and unmapped again.
inline void KeepFreedMemory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

}  // namespace winnow
