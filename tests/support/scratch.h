#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "io/atomic_output.h"

namespace winnow {

// A folder for one test's files, removed afterwards.
class Scratch {
 public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "winnow-test-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  ~Scratch() { std::filesystem::remove_all(path_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const Path& path() const { return path_; }

  Path Write(const std::string& name, std::string_view contents) const {
    WriteFileAtomically(path_ / name, contents);
    return path_ / name;
  }

 private:
  Path path_;
};

}  // namespace winnow
