#include "io/progress.h"

#include <algorithm>
#include <exception>

#include <absl/strings/str_cat.h>

#include "io/context.h"

namespace winnow {
namespace {

// Null on the other ranks, and where the context has no reporter.
Reporter* ReporterOfRankZero() {
  const Context& context = CurrentContext();
  return context.ranks.rank == 0 ? context.reporter.get() : nullptr;
}

}  // namespace

void Note(const std::string& text) {
  if (Reporter* reporter = ReporterOfRankZero()) reporter->Note(text);
}

void Warn(const std::string& text) {
  if (Reporter* reporter = ReporterOfRankZero()) reporter->Warn(text);
}

void WarnOfThisRank(const std::string& text) {
  const Context& context = CurrentContext();
  const int rank = context.ranks.rank;
  if (context.reporter)
    context.reporter->Warn(rank > 0 ? absl::StrCat("rank ", rank, ": ", text) : text);
}

Progress::Progress(const std::string& label, int64_t total, int64_t done)
    : total_(std::max<int64_t>(total, 1)),
      exceptions_at_start_(std::uncaught_exceptions()),
      done_(done) {
  if (Reporter* reporter = ReporterOfRankZero()) bar_ = reporter->Begin(label, total_, done);
}

Progress::~Progress() {
  if (bar_ && std::uncaught_exceptions() == exceptions_at_start_) bar_->Finish();
}

void Progress::Advance(int64_t amount) {
  ThrowIfStopped();
  const std::lock_guard lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  if (bar_) bar_->Show(done_);
}

}  // namespace winnow
