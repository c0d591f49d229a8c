// The module winnow_moe._core, which only the package itself uses.

#include "cli/crash_guard.h"
#include "cli/program.h"
#include "commands/libtorch.h"
#include "io/build.h"
#include "python/core/bindings.h"

namespace winnow::python {
namespace {

int RunCommand(std::vector<std::string> words, bool owns_process) {
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  std::optional<CrashGuard> guard;
  if (owns_process) {
    TakeOverProcess();
    guard.emplace();
  }
  return RunProgram(static_cast<int>(argv.size()), argv.data(), /*may_join=*/owns_process);
}

}  // namespace

void BindModule(py::module_& module) {
  module.doc() = "The compiled half of winnow_moe. Import that package, and not this module.";
  RequireOwnLibTorch();
  TranslateErrors();
  BindBlocks(module);
  BindLayers(module);
  BindSteps(module);
  BindPlugins(module);
  BindText(module);
  BindModels(module);
  BindRuns(module);
  BindOps(module);
  module.def("version", &Version, "Returns winnow's version.");
  module.def("stop_other_threads", &StopOtherThreads,
             "Stops the calls of daemon threads, before the interpreter ends.");
  module.def("in_call", &InCall, "Returns whether winnow is running this thread's code.");
  module.def(
      "run_command", AsCall(&RunCommand), "caller"_a, "words"_a, "owns_process"_a,
      "Runs a command line, whose first word is the program's name, and returns its status.");
}

}  // namespace winnow::python

PYBIND11_MODULE(_core, module) { winnow::python::BindModule(module); }
