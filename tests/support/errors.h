#pragma once

#include <string>

#include "io/error.h"

namespace winnow {

// The message of the InputError that `work` throws, or "no error".
template <typename Work>
std::string ErrorOf(Work&& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace winnow
