// Objects that the library lends to the user's code for one call. Python may keep one for longer,
// and must then get an error and not a crash.
#pragma once

#include <atomic>
#include <memory>
#include <stdexcept>

#include "python/core/casters.h"

namespace winnow::python {

// A T that is valid while its Loan lives.
template <typename T>
struct Lent {
  T& operator*() const {
    if (!*valid) {
      throw std::runtime_error(
          "this object was valid only during the call that winnow passed it to; keep the tensors "
          "that you need from it instead");
    }
    return *object;
  }
  T* operator->() const { return &**this; }
  // Lends another object for as long as this one.
  template <typename Other>
  Lent<Other> AlsoOwning(std::shared_ptr<Other> other) const {
    return {std::move(other), valid};
  }

  std::shared_ptr<T> object;  // it may own nothing
  std::shared_ptr<const std::atomic<bool>> valid;
};

class Loan {
 public:
  Loan() = default;
  ~Loan() { *valid_ = false; }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  // `object` must outlive the loan.
  template <typename T>
  Lent<T> Of(T& object) const {
    return {std::shared_ptr<T>(std::shared_ptr<void>(), &object), valid_};
  }

 private:
  std::shared_ptr<std::atomic<bool>> valid_ = std::make_shared<std::atomic<bool>>(true);
};

// Returns a method of T as a function of a Lent<Viewed>, which runs without the GIL.
template <typename Viewed, typename T, typename Result, typename... Arguments>
auto Through(Result (T::*method)(Arguments...) const) {
  return [method](const Lent<Viewed>& lent, Arguments... arguments) -> std::decay_t<Result> {
    const py::gil_scoped_release without_gil;
    return ((*lent).*method)(std::forward<Arguments>(arguments)...);
  };
}

// For a binding that may wait for the library's threads, which may need the GIL.
using WithoutGil = py::call_guard<py::gil_scoped_release>;

}  // namespace winnow::python
