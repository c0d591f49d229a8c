// Messages and progress, which go to the current Context's reporter.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "io/reporter.h"

namespace winnow {

// Report a note or a warning. The ranks of a job would all say the same, so only rank 0 does.
void Note(const std::string& text);
void Warn(const std::string& text);
// Reports a warning about something that may befall one rank alone, and names that rank.
void WarnOfThisRank(const std::string& text);

// Counts the finished part of some long work, from its construction to its destruction. Only rank 0
// shows it.
class Progress {
 public:
  // `done` is work that an earlier start finished.
  Progress(const std::string& label, int64_t total, int64_t done = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Adds to the finished part. Any thread that has the context may call it. It throws Cancelled
  // once the context asks for a stop.
  void Advance(int64_t amount = 1);

 private:
  const int64_t total_;
  const int exceptions_at_start_;
  std::mutex mutex_;
  int64_t done_;
  std::unique_ptr<ProgressBar> bar_;  // may be null
};

}  // namespace winnow
