#include "python/core/data.h"

namespace winnow::python {

std::shared_ptr<const HeldRows> RowsOf(py::handle rows) {
  if (rows.is_none()) return nullptr;
  const auto at = [held = Hold(py::reinterpret_borrow<py::object>(rows))](
                      int64_t index, const HeldRows::IsNeeded& is_needed) {
    return InPython([&] {
      // Another column may hold what JSON cannot, such as an image.
      py::dict needed;
      for (const auto& [column, value] : py::dict(held->attr("at")(index)))
        needed[column] = is_needed(py::str(column)) ? value : py::handle(Py_None);
      return JsonOf(needed);
    });
  };
  return std::make_shared<HeldRows>(HeldRows{static_cast<int64_t>(py::len(rows)), at});
}

}  // namespace winnow::python
