#include "io/build.h"

#include <dlfcn.h>

#include <stdexcept>

#include "io/hash.h"

namespace winnow {

std::string Version() { return WINNOW_VERSION; }

const std::string& BuildFingerprint() {
  static const std::string kFingerprint = [] {
    static const char kInThisLibrary = 0;
    Dl_info library;
    if (dladdr(&kInThisLibrary, &library) == 0) throw std::runtime_error("libwinnow is not found");
    return Sha256OfFile(library.dli_fname);
  }();
  return kFingerprint;
}

}  // namespace winnow
