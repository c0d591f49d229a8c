// All that the library takes from the program that calls it. A thread has one current Context, and
// the threads that the library starts inherit it. So two threads of a host can each have their own.
#pragma once

#include <chrono>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>

#include "io/pins.h"
#include "io/reporter.h"
#include "io/runtime_options.h"

namespace winnow {

class Group;

// This process's place in a job of several. The default is a process that is alone.
struct Ranks {
  int rank = 0;
  int count = 1;           // of the ranks that share the current work; 1 while rank 0 works alone
  Group* group = nullptr;  // the connections to the other ranks

  // What it shares with the other ranks on its host.
  int index_on_host = 0;
  int count_on_host = 1;
  int threads = 0;  // its share of the cores; 0 leaves that to LibTorch
};

struct Context {
  std::shared_ptr<Reporter> reporter;  // null for silence
  std::stop_token stop;                // once a stop is requested, long work throws Cancelled
  Ranks ranks;
  RuntimeOptions runtime;
  // Copies of the context share them. With a new Context, names are looked up again.
  std::shared_ptr<Pins> pins = std::make_shared<Pins>();
  // If set, long work calls this often and from any thread, just before it looks at `stop`. It is
  // for a host that must use the calling thread to notice Ctrl-C. It must be quick.
  std::function<void()> poll;
  // Runs a plugin that is a Python file, which then registers what it has. Only Python sets it.
  std::function<void(const std::filesystem::path&)> run_python_plugin;
};

// Makes `context` the calling thread's current one, until it is destroyed. A front end that runs
// models calls RunInContext() of commands/host.h, which also sets LibTorch up.
class ContextScope {
 public:
  // `context` must outlive the scope.
  explicit ContextScope(const Context& context);
  explicit ContextScope(Context&&) = delete;
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  const Context* outer_;
};

// Returns the context of the innermost ContextScope, or a default Context outside all of them.
const Context& CurrentContext();

// Returns a function that runs `work` in a copy of the current context, for another thread to call.
std::function<void()> InCurrentContext(std::function<void()> work);

// What work throws when it is asked to stop. Its unfinished outputs are removed, and its saved
// state stays, so the same call goes on from there.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "cancelled"; }
};

// Throws Cancelled if the current context asks for a stop. Call it wherever work may be long.
void ThrowIfStopped();
// Waits for that long, unless ThrowIfStopped() throws in the meantime.
void Pause(double seconds);
// How long other waits may last between two calls of ThrowIfStopped().
inline constexpr std::chrono::milliseconds kStopTick{50};

}  // namespace winnow
