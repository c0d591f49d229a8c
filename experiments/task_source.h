// A source of tasks, read and ready to be marked.
#pragma once

#include "experiments/config/experiment.h"
#include "report/results/results.h"

namespace winnow {

struct TaskSource {
  // Reads the rows, settles what the config leaves to them, and tries each reference with each
  // checker.
  TaskSource(TaskSpec given, uint64_t seed);

  const std::string& name() const { return spec.source.name; }
  const std::vector<ChosenChecker>& checkers() const { return spec.checkers.value(); }
  // Returns words such as "100 tasks, 5-shot, with up to 256 new tokens each".
  std::string Describe() const;
  // Returns the source of the results that holds one checker's marks. The first checker's has the
  // name of this source, and a later one's adds the checker's: "gsm8k/gsm8k:match=strict".
  SourceResult ResultFor(size_t checker) const;
  // Returns one checker's best mark for an answer to an item, over the item's references.
  Mark Check(size_t checker, const TaskItem& item, const TaskAnswer& answer) const;

  TaskSpec spec;  // with its checkers, and with a benchmark's template and stop strings
  TaskSet tasks;
};

}  // namespace winnow
