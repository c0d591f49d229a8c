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
}  // namespace winnow::python

PYBIND11_MODULE(_core, module) {
  namespace python = winnow::python;
  module.doc() = "The compiled half of winnow_moe. Import that package, and not this module.";
  winnow::RequireOwnLibTorch();
  python::TranslateErrors();
  python::BindBlocks(module);
  python::BindLayers(module);
  python::BindSteps(module);
  python::BindPlugins(module);
  python::BindText(module);
  python::BindModels(module);
  python::BindRuns(module);
  python::BindOps(module);
  module.def("version", &winnow::Version, "Returns winnow's version.");
  module.def("stop_other_threads", &python::StopOtherThreads,
             "Stops the calls of daemon threads, before the interpreter ends.");
  module.def("in_call", &python::InCall, "Returns whether winnow is running this thread's code.");
  module.def(
      "run_command", python::AsCall(&python::RunCommand), py::arg("caller"), py::arg("words"),
      py::arg("owns_process"),
      "Runs a command line, whose first word is the program's name, and returns its status.");
}
