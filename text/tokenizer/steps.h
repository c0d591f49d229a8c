#pragma once

#include <string>
#include <vector>

#include "io/json.h"
#include "text/pattern.h"

namespace winnow {

// One step of a stage of tokenizer.json. `settings` points into the stage.
struct Step {
  std::string type;
  const Json* settings;
};

// Returns the steps of a stage in order, with every Sequence flattened; none if the stage is null.
// `list_key` is where a Sequence keeps its steps. Throws an InputError that names any type not in
// `supported`.
std::vector<Step> ListSteps(const Json& stage, const std::string& list_key,
                            const std::vector<std::string>& supported);

// Compiles a step's "pattern". Throws an InputError unless it holds a valid Regex or a String.
Pattern ReadPattern(const Json& settings);
// Returns the string under `key`. Throws an InputError unless it is exactly one character.
std::string ReadOneCharacter(const Json& settings, const std::string& key);
// Returns the index of `name` in `names`, or throws an InputError about an unknown `kind`.
int IndexOfName(const char* kind, const std::string& name, const std::vector<std::string>& names);

}  // namespace winnow
