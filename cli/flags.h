// The kinds of flag that several commands have. Each writes to its argument when it is parsed.

#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>

#include <CLI/CLI.hpp>

#include "commands/commands.h"

namespace winnow {

// Returns a validator for an option's transform() that accepts whole numbers from `least` to
// `most`. A number is decimal, even with a leading zero.
CLI::Validator WholeNumber(uint64_t least, uint64_t most = std::numeric_limits<int>::max());

// Adds a flag that takes a whole number of at least `least`.
template <typename T>
CLI::Option* AddCount(CLI::App* app, const std::string& flag, T& value, const std::string& help,
                      uint64_t least = 1) {
  return app->add_option(flag, value, help)->type_name("N")->transform(WholeNumber(least));
}

// Adds a flag that takes NAME=VALUE and may be repeated. `set` is called with each name and value.
// `form` is how the help spells the pair, such as "FIELD=COLUMN".
CLI::Option* AddPairs(CLI::App* app, const std::string& flag, const std::string& form,
                      const std::function<void(const std::string&, const std::string&)>& set,
                      const std::string& help);

// Adds the required positional argument MODEL.
void AddModel(CLI::App* app, std::string& model);

// Adds the required `flag`, which names one source of data, along with --samples and the flags that
// say how to read the source.
void AddSource(CLI::App* app, const std::string& flag, DataSpec& spec, int& samples);

// Adds --data, which names any number of sources, and the flags that need it. Returns --data.
CLI::Option* AddData(CLI::App* app, DataOptions& options);

// Adds the argument and the flags of `winnow report`.
void AddReportFlags(CLI::App* app, ReportRequest& request);

}  // namespace winnow
