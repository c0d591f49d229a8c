// The extension winnow_internals, through which the Python tests reach the parts of the library
// that winnow_moe has no use for. Each function takes a Caller first, as those of winnow_moe._core
// do.
#pragma once

#include "python/core/call.h"

namespace winnow::python {

void BindTextInternals(py::module_& module);
void BindReportInternals(py::module_& module);
void BindHubInternals(py::module_& module);
void BindModelInternals(py::module_& module);

// Returns what `work` does, or {"error": MESSAGE} with the message as the command line prints it.
inline Json OrError(const std::function<Json()>& work) {
  try {
    return work();
  } catch (const InputError& error) {
    return {{"error", error.what()}};
  }
}

}  // namespace winnow::python
