#include "python/core/casters.h"

#include "io/python_json.h"

namespace winnow::python {
namespace {

// Runs `convert`, and turns Python's complaints about a value into an InputError.
template <typename Convert>
auto AsInput(const Convert& convert) {
  try {
    return convert();
  } catch (const py::error_already_set& error) {
    for (PyObject* type : {PyExc_TypeError, PyExc_ValueError, PyExc_RuntimeError}) {
      if (error.matches(type)) throw InputError(py::str(error.value()).cast<std::string>());
    }
    throw;
  }
}

}  // namespace

py::object FromPackage(const char* module, const char* name) {
  return py::module_::import(Concat("winnow_moe.", module).c_str()).attr(name);
}

py::str TextOf(std::string_view text) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

Json JsonOf(py::handle value) {
  return ParsePythonJson(
      AsInput([&] { return FromPackage("_values", "as_json")(value).cast<std::string>(); }));
}

py::object ObjectOf(const Json& json) {
  return py::module_::import("json").attr("loads")(DumpLine(json));
}

Tensor TensorOf(py::handle value) {
  if (value.is_none()) return {};
  return AsInput([&] {
    return py::module_::import("torch").attr("as_tensor")(value).attr("detach")().cast<Tensor>();
  });
}

}  // namespace winnow::python
