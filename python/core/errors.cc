// Exceptions on their way between C++ and Python.

#include "python/core/call.h"

namespace winnow::python {
namespace {

// A Python exception that passes through the library, which unwinds as it does for any stop.
struct RaisedInPython : Cancelled {
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is kept, to be raised later
  explicit RaisedInPython(py::error_already_set raised) : error(std::move(raised)) {}

  py::error_already_set error;
};

py::object InputErrorClass() { return FromPackage("errors", "InputError"); }
py::object OutOfMemoryClass() { return py::module_::import("torch").attr("OutOfMemoryError"); }

void Raise(py::handle type, const std::string& message) { py::set_error(type, TextOf(message)); }

void RaiseInputError(const std::string& message) {
  py::set_error(InputErrorClass(), FromPackage("errors", "with_keywords")(TextOf(message)));
}

}  // namespace

void TranslateErrors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const RaisedInPython& raised) {
      const py::error_already_set& error = raised.error;
      PyErr_Restore(error.type().inc_ref().ptr(), error.value().inc_ref().ptr(),
                    error.trace().inc_ref().ptr());
    } catch (const Cancelled&) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    } catch (const InputError& error) {
      RaiseInputError(error.what());
    } catch (const std::filesystem::filesystem_error& error) {
      RaiseInputError(Concat(error.path1(), ": ", error.code().message()));
    } catch (const c10::OutOfMemoryError& error) {
      Raise(OutOfMemoryClass(), error.what_without_backtrace());
    } catch (const c10::Error& error) {
      Raise(PyExc_RuntimeError, error.what_without_backtrace());
    }
  });
}

std::string ContractOf(const py::object& object, const char* method) {
  std::string contract;
  for (const py::handle base : py::type::of(object).attr("__mro__")) {
    const py::object text = py::getattr(py::getattr(base, method, py::none()), "__doc__");
    if (py::hasattr(base, method) && py::isinstance<py::str>(text)) contract = py::str(text);
  }
  return contract.empty() ? ""
                          : ". The base class says: " + contract.substr(0, contract.find('\n'));
}

void RethrowInLibrary(const py::error_already_set& error) {
  const auto message = [&] { return py::str(error.value()).cast<std::string>(); };
  if (error.matches(InputErrorClass())) throw InputError(message());
  TORCH_CHECK_WITH(OutOfMemoryError, !error.matches(OutOfMemoryClass()), message());
  throw RaisedInPython(error);
}

}  // namespace winnow::python
