#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <ostream>
#include <string>

#include "io/json.h"

namespace winnow {

// Rows that the calling program holds in its memory.
struct HeldRows {
  // Says whether a column is needed. The value of any other may be given as null.
  using IsNeeded = std::function<bool(const std::string& column)>;

  int64_t count = 0;
  std::function<Json(int64_t index, const IsNeeded&)> at;  // returns an object
};

// Where a user's rows are, and how to read them.
struct DataSpec {
  std::string path;    // a file, a folder, a glob, or a hub data set's ORG/NAME[@REVISION]
  std::string subset;  // of a hub data set; its only or its default one when empty
  std::string split;   // of the subset; its only one, or "train", when empty
  std::string format;  // by each file's extension when empty
  std::map<std::string, std::string> fields;  // the user's column, by winnow's name for the field
  int64_t first = 0;                          // only so many rows are read; all when 0
  Json template_args = Json::object();        // variables of the chat template
  std::shared_ptr<const HeldRows> held;  // if set, these are the rows, and `path` is only a name

  bool empty() const { return path.empty(); }
  friend std::ostream& operator<<(std::ostream& out, const DataSpec& spec) {
    return out << spec.path;
  }
};

// Asks for a random sample of a data set's rows.
struct Selection {
  int64_t samples = 0;  // all when 0
  uint64_t seed = 0;
};

}  // namespace winnow
