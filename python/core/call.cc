#include "python/core/call.h"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <thread>

#include <absl/cleanup/cleanup.h>

#include "commands/host.h"
#include "io/host_memory.h"
#include "io/progress.h"

namespace winnow::python {
namespace {

using Clock = std::chrono::steady_clock;

// Python is not entered more often than this, since another of its threads may hold the GIL.
constexpr std::chrono::milliseconds kPythonInterval{100};

// Returns whether `last` is so long ago that Python may be entered again, and if so sets it to now.
bool IsDue(Clock::time_point& last) {
  if (Clock::now() - last < kPythonInterval) return false;
  last = Clock::now();
  return true;
}

std::atomic<std::thread::id> exiting_thread;  // set once the interpreter has begun to end
std::atomic<int> outermost_calls = 0;

bool IsAbandoned(std::thread::id caller) {
  return exiting_thread != std::thread::id() && exiting_thread != caller;
}

// Runs Python code from places that must not throw. The first exception there stops the call.
class Interruption {
 public:
  std::stop_token token() const { return stop_.get_token(); }

  void Run(const std::function<void()>& work) {
    const py::gil_scoped_acquire gil;
    try {
      work();
    } catch (const py::error_already_set& error) {
      if (!first_) first_ = error;
      stop_.request_stop();
    }
  }

  // Python runs its signal handlers on the main thread only, and only when it is asked to.
  void CheckSignals() {
    if (IsAbandoned(caller_)) stop_.request_stop();
    if (std::this_thread::get_id() != caller_ || !IsDue(checked_)) return;
    Run([] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    });
  }

  void RethrowAny() const {
    if (first_) throw py::error_already_set(*first_);
  }

 private:
  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point checked_ = Clock::now();
  std::stop_source stop_;
  std::optional<py::error_already_set> first_;  // the GIL guards it
};

class PythonBar : public ProgressBar {
 public:
  PythonBar(Held bar, Interruption& interruption)
      : bar_(std::move(bar)), interruption_(interruption) {}
  ~PythonBar() override {
    interruption_.Run([&] { bar_->attr("close")(finished_); });
  }

  void Show(int64_t done) override {
    if (IsDue(shown_)) interruption_.Run([&] { bar_->attr("show")(done); });
  }
  void Finish() override { finished_ = true; }

 private:
  Held bar_;
  Interruption& interruption_;
  Clock::time_point shown_ = Clock::now();
  bool finished_ = false;
};

class PythonReporter : public Reporter {
 public:
  PythonReporter(const py::object& reporter, Interruption& interruption)
      : reporter_(reporter), interruption_(interruption) {}

  void Note(const std::string& text) override {
    interruption_.Run([&] { reporter_.attr("note")(TextOf(text)); });
  }
  void Warn(const std::string& text) override {
    interruption_.Run([&] { reporter_.attr("warn")(TextOf(text)); });
  }
  std::unique_ptr<ProgressBar> Begin(const std::string& label, int64_t total,
                                     int64_t done) override {
    Held bar;
    interruption_.Run([&] {
      py::object made = reporter_.attr("begin")(TextOf(label), total, done);
      if (!made.is_none()) bar = Hold(std::move(made));
    });
    return bar ? std::make_unique<PythonBar>(std::move(bar), interruption_) : nullptr;
  }

 private:
  const py::object& reporter_;
  Interruption& interruption_;
};

void RunPythonPlugin(const Path& path) {
  InPython([&] { FromPackage("registry", "run_plugin_file")(path); });
}

// A call's Context::poll. Through it, the calls that the user's code makes within that call find
// it.
struct RunningCall {
  void operator()() const { interruption->CheckSignals(); }

  Interruption* interruption;
  std::timed_mutex* inner_turns;  // which those calls take
};

void AwaitTurn(std::unique_lock<std::timed_mutex>& turn) {
  constexpr int kTicksBeforeWarning = 100;
  for (int ticks = 1; !turn.try_lock_for(kStopTick); ++ticks) {
    ThrowIfStopped();
    if (ticks != kTicksBeforeWarning) continue;
    Warn(
        "waiting for another thread's call to end. It never will if that call's own code, such as "
        "a "
        "strategy, is waiting for this thread");
  }
}

}  // namespace

void RunCall(const Caller& caller, const std::function<void()>& work, Turn turn) {
  static std::timed_mutex outermost_turns;
  const RunningCall* outer = CurrentContext().poll.target<RunningCall>();
  std::timed_mutex inner_turns;
  Interruption interruption;
  Context context{.stop = interruption.token(),
                  .runtime = caller.runtime,
                  .poll = RunningCall{&interruption, &inner_turns},
                  .run_python_plugin = RunPythonPlugin};
  if (!caller.reporter.is_none())
    context.reporter = std::make_shared<PythonReporter>(caller.reporter, interruption);
  if (outer == nullptr) ++outermost_calls;
  try {
    const py::gil_scoped_release without_gil;
    const absl::Cleanup leave = [&] {
      if (outer != nullptr) return;
      --outermost_calls;
      while (IsAbandoned(std::this_thread::get_id())) pause();
    };
    const ContextScope scope(context);
    std::unique_lock own_turn(outer != nullptr ? *outer->inner_turns : outermost_turns,
                              std::defer_lock);
    std::optional<KeepingFreedMemory> quick_temporaries;
    if (turn == Turn::kWaits) AwaitTurn(own_turn);
    if (turn == Turn::kWaits && outer == nullptr) quick_temporaries.emplace();
    RunInContext(context, work);
  } catch (...) {
    interruption.RethrowAny();
    throw;
  }
  interruption.RethrowAny();
}

// A call that is in the user's own code cannot be stopped, and is not waited for long.
void StopOtherThreads() {
  exiting_thread = std::this_thread::get_id();
  const py::gil_scoped_release without_gil;
  for (int ticks = 0; outermost_calls > 0 && ticks < 100; ++ticks)
    std::this_thread::sleep_for(kStopTick);
}

Held Hold(py::object object) {
  // The registries outlive the interpreter.
  const auto release = [](const py::object* held) {
    if (Py_IsInitialized() == 0) return;
    const py::gil_scoped_acquire gil;
    delete held;
  };
  return {new py::object(std::move(object)), release};
}

}  // namespace winnow::python
