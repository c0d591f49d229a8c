#include "tests/internals/internals.h"

PYBIND11_MODULE(winnow_internals, module) {
  winnow::python::TranslateErrors();
  winnow::python::BindTextInternals(module);
  winnow::python::BindReportInternals(module);
  winnow::python::BindHubInternals(module);
  winnow::python::BindModelInternals(module);
}
