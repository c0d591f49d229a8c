// A checker marks an answer to a task against the task's reference. A new one is a class in a file
// of its own, in eval/checkers/ or in a plugin. A source under `evaluate.tasks` names its checkers.
#pragma once

#include <string>
#include <string_view>

#include "calibration/registry.h"

namespace winnow {

// One variant's answer to one task. Its reasoning, and all from a stop string on, are left out.
struct TaskAnswer {
  std::string text;  // without special tokens
  std::string raw;   // with them, since some families mark a tool call by special tokens
};

// What a checker makes of an answer.
struct Mark {
  double score = 0;   // from 0 for wrong to 1 for right
  std::string found;  // the part of the answer that it compared, for the report; may be empty
};

class Checker {
 public:
  virtual ~Checker() = default;

  // Marks `answer`. A reference that is not text in its file comes as JSON, and tool calls come as
  // a JSON list of {name, arguments}. If a task accepts several references, its best mark counts.
  //
  // Throws an InputError if the checker cannot use the reference. Each reference is tried with an
  // empty answer before the run starts.
  virtual Mark Check(const TaskAnswer& answer, std::string_view reference) const = 0;
};

// Returns the registry of checkers, under the names that configs use.
Registry<Checker>& CheckerRegistry();

}  // namespace winnow
