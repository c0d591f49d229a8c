// A user's data, as winnow_moe.data hands it over.
#pragma once

#include "experiments/data_source.h"
#include "python/core/call.h"

namespace winnow::python {

// Returns rows that are read from a winnow_moe._rows.Rows when they are needed, or null for None.
std::shared_ptr<const HeldRows> RowsOf(py::handle rows);

// clang-format off
WINNOW_RECORD(DataSpec, "_requests", "DataSpec", visit("path", record.path);
  visit("subset", record.subset); visit("split", record.split); visit("format", record.format);
  visit("fields", record.fields); visit("first", record.first);
  visit("template_args", record.template_args); visit("rows", record.held););
WINNOW_RECORD(SourceSpec, "_requests", "SourceSpec", visit("data", record.data);
  visit("name", record.name); visit("prompts", record.prompts); visit("samples", record.samples);
  visit("max_length", record.max_length); visit("pack", record.pack);
  visit("weight", record.weight););
WINNOW_RECORD(Settings, "_requests", "Settings", visit("seed", record.seed);
  visit("date", record.date); visit("template_args", record.template_args);
  visit("stop_at_end_of_turn", record.stop_at_end_of_turn););
// clang-format on

}  // namespace winnow::python

template <>
struct pybind11::detail::type_caster<std::shared_ptr<const winnow::HeldRows>> {
  PYBIND11_TYPE_CASTER(std::shared_ptr<const winnow::HeldRows>, const_name("object"));

  bool load(handle source, bool /*convert*/) {
    value = winnow::python::RowsOf(source);
    return true;
  }
};
