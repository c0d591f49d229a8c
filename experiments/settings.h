// What the user asks for on the command line, beside a config.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/json.h"

namespace winnow {

// The options that every command takes.
struct Settings {
  std::optional<uint64_t> seed;  // if empty, the experiment's seed or else 0
  std::string date;              // for chat templates; if empty, the experiment's date or today
  Json template_args = Json::object();  // for chat templates; they win over an experiment's own
  bool stop_at_end_of_turn = false;     // even if the generation config does not list that token
};

// Which experiment to run, and where its outputs go.
struct RunRequest {
  Path config;
  Path out;                            // runs/NAME for NAME.yaml when empty
  std::vector<std::string> overrides;  // key.path=value
  std::optional<std::string> text;     // if set, this is the YAML, and `config` is only a name
};

}  // namespace winnow
