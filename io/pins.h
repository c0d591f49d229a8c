#pragma once

#include <any>
#include <map>
#include <mutex>
#include <string>

namespace winnow {

// Answers that must stay the same throughout a command, such as the commit that a hub name stands
// for.
struct Pins {
  std::mutex mutex;  // hold it while you use `by_key`
  std::map<std::string, std::any> by_key;
  std::once_flag warned_of_token;  // that the hub refused
};

}  // namespace winnow
