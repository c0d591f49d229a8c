// How values cross between C++ and Python. Tensors go through PyTorch's own casters, uncopied.
#pragma once

#include <pybind11/stl/filesystem.h>
#include <pybind11/typing.h>
#include <torch/csrc/utils/pybind.h>

#include "io/error.h"
#include "io/json.h"
#include "ops/tensor.h"

namespace winnow::python {

using py::literals::operator""_a;

// Returns the attribute `name` of a module of the package, such as "plans".
py::object FromPackage(const char* module, const char* name);

// Returns `text` as a Python string. Bytes that are not UTF-8 become U+FFFD.
py::str TextOf(std::string_view text);
// Converts through Python's json module. Throws an InputError for a value that JSON cannot hold.
Json JsonOf(py::handle value);
py::object ObjectOf(const Json& json);
// Converts a tensor, an array or a list of numbers, and cuts it off from autograd. None gives an
// undefined tensor.
Tensor TensorOf(py::handle value);

// Converts a value that the user's code made. If it is no T, throws an InputError that calls it
// `name`.
template <typename T>
T Converted(py::handle value, const std::string& name) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return AtPlace(name, [&] { return TensorOf(value); });
  } else {
    py::detail::make_caster<T> caster;
    if (caster.load(value, /*convert=*/true)) return py::detail::cast_op<T>(std::move(caster));
    if (py::hasattr(value, "tolist")) return Converted<T>(value.attr("tolist")(), name);
    const py::object shown = py::module_::import("reprlib").attr("repr")(value);
    throw InputError(name, " has the wrong type, or is out of range: ", shown.cast<std::string>());
  }
}

// Pairs a C++ struct with a dataclass of the package. A specialisation, made by WINNOW_RECORD, has
// the class's name and visits the fields.
template <typename T>
struct Record;

// The arguments after `name` are statements such as `visit("gate", record.gate);`.
#define WINNOW_RECORD(Type, module, name, ...)                                                \
  template <>                                                                                 \
  struct Record<Type> {                                                                       \
    static constexpr auto kSignature = py::detail::const_name("winnow_moe." module "." name); \
    static constexpr const char* kName = name;                                                \
    static py::object Class() { return FromPackage(module, name); }                           \
    template <typename Struct, typename Visit>                                                \
    static void Fields(Struct& record, const Visit& visit) {                                  \
      __VA_ARGS__                                                                             \
    }                                                                                         \
  }

}  // namespace winnow::python

namespace pybind11::detail {

template <>
struct type_caster<winnow::Json> {
  PYBIND11_TYPE_CASTER(winnow::Json, const_name("typing.Any"));

  bool load(handle source, bool /*convert*/) {
    value = winnow::python::JsonOf(source);
    return true;
  }
  static handle cast(const winnow::Json& json, return_value_policy /*policy*/, handle /*parent*/) {
    return winnow::python::ObjectOf(json).release();
  }
};

template <typename T>
struct type_caster<T, std::void_t<decltype(winnow::python::Record<T>::kSignature)>> {
  using Record = winnow::python::Record<T>;
  PYBIND11_TYPE_CASTER(T, Record::kSignature);

  bool load(handle source, bool /*convert*/) {
    if (!isinstance(source, Record::Class())) return false;
    Record::Fields(value, [&]<typename Field>(const char* key, Field& field) {
      field = winnow::python::Converted<Field>(source.attr(key),
                                               winnow::Concat(Record::kName, ".", key));
    });
    return true;
  }
  static handle cast(const T& record, return_value_policy /*policy*/, handle /*parent*/) {
    dict fields;
    Record::Fields(record, [&](const char* key, const auto& field) { fields[key] = field; });
    return Record::Class()(**fields).release();
  }
};

}  // namespace pybind11::detail
