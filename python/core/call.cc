#include "python/core/call.h"

#include <mutex>
#include <thread>

#include "commands/host.h"
#include "io/host_memory.h"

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

}  // namespace

void RunCall(const Caller& caller, const std::function<void()>& work, Turn turn) {
  static std::timed_mutex turns;
  // A strategy's code may call winnow, and the call that runs the strategy has the turn already.
  const bool waits = turn == Turn::kWaits && !InCall();
  Interruption interruption;
  Context context{.stop = interruption.token(),
                  .runtime = caller.runtime,
                  .poll = [&] { interruption.CheckSignals(); },
                  .run_python_plugin = RunPythonPlugin};
  if (!caller.reporter.is_none())
    context.reporter = std::make_shared<PythonReporter>(caller.reporter, interruption);
  try {
    const py::gil_scoped_release without_gil;
    const ContextScope scope(context);
    std::unique_lock own_turn(turns, std::defer_lock);
    while (waits && !own_turn.try_lock_for(kStopTick)) ThrowIfStopped();
    std::optional<KeepingFreedMemory> quick_temporaries;
    if (waits) quick_temporaries.emplace();
    RunInContext(context, work);
  } catch (...) {
    interruption.RethrowAny();
    throw;
  }
  interruption.RethrowAny();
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
