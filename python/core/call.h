// A call from Python into the library, and the library's calls back into Python.
#pragma once

#include <functional>
#include <memory>

#include "io/context.h"
#include "python/core/casters.h"

namespace winnow::python {

// What every call takes from Python: where to compute, and whom to report to.
struct Caller {
  RuntimeOptions runtime;
  py::object reporter;  // a winnow_moe._progress.Reporter, or None
};
// clang-format off
WINNOW_RECORD(Caller, "_options", "Caller", visit("device", record.runtime.device);
  visit("dtype", record.runtime.dtype); visit("memory", record.runtime.memory);
  visit("threads", record.runtime.threads); visit("kernels", record.runtime.kernels);
  visit("reporter", record.reporter););
// clang-format on

// Whether a call waits until no other thread is in one. It must if it uses a model or a registry.
enum class Turn { kWaits, kAtOnce };

// Runs `work` on this thread within RunInContext(), with the GIL released. Python's signal handlers
// still run. If one raises, as on Ctrl-C, the work stops and that exception is raised here.
void RunCall(const Caller& caller, const std::function<void()>& work, Turn turn = Turn::kWaits);
// Stops the calls of all other threads, and keeps those threads from Python for ever. Call it as
// the interpreter ends: Python would then end a daemon thread in a way that C++ does not survive.
void StopOtherThreads();
// Returns whether this thread is doing the work of some RunCall().
inline bool InCall() { return CurrentContext().poll != nullptr; }

// Returns `function` with a Caller as a further first argument, to be run by RunCall().
template <typename Result, typename... Arguments>
auto AsCall(Result (*function)(Arguments...), Turn turn = Turn::kWaits) {
  return [function, turn](const Caller& caller, Arguments... arguments) -> Result {
    const auto run = [&] { return function(std::forward<Arguments>(arguments)...); };
    if constexpr (std::is_void_v<Result>) {
      RunCall(caller, run, turn);
    } else {
      std::optional<Result> result;
      RunCall(
          caller, [&] { result.emplace(run()); }, turn);
      return *std::move(result);
    }
  };
}

// A Python object that C++ may copy and destroy without the GIL.
using Held = std::shared_ptr<const py::object>;
Held Hold(py::object object);

// Makes the library's exceptions appear in Python as InputError and the like.
void TranslateErrors();
// Throws what InPython() makes of `error`.
[[noreturn]] void RethrowInLibrary(const py::error_already_set& error);

// Runs `work`, which calls the user's Python code, with the GIL. Any thread may call this. Python's
// InputError and OutOfMemoryError become the library's own. Any other exception ends the call, and
// is raised from it with its traceback.
template <typename Work>
auto InPython(const Work& work) {
  const py::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const py::error_already_set& error) {
    RethrowInLibrary(error);
  }
}

// Returns what a method's base class says that it returns, to end an error message with.
std::string ContractOf(const py::object& object, const char* method);

// Calls a method of the user's object by InPython(), and converts its result.
template <typename Result, typename... Arguments>
Result CallMethod(const Held& object, const char* method, const Arguments&... arguments) {
  return InPython([&] {
    const py::object result = object->attr(method)(arguments...);
    try {
      return Converted<Result>(result, Concat("the result of ", method, "()"));
    } catch (const InputError& error) {
      throw InputError(error.what(), ContractOf(*object, method));
    }
  });
}

// Reads an attribute of the user's object by InPython().
template <typename Result>
Result ReadAttribute(const Held& object, const char* name) {
  return InPython([&] { return Converted<Result>(object->attr(name), Concat("'", name, "'")); });
}

}  // namespace winnow::python
