// The per-sample logs that lm-evaluation-harness writes with --log_samples, as outside scores.
#pragma once

#include "report/results/grades.h"

namespace winnow {

// Returns the files samples_TASK_DATE.jsonl that `spec` names, or that are in or below the folder
// that it names. There are none if it is other data.
std::vector<Path> FindHarnessLogs(const DataSpec& spec);

// Returns the scores by TASK:METRIC, or by TASK:METRIC:FILTER if the task has a filter. The tasks
// of a group, such as MMLU's subjects, are pooled under the group's name. A log belongs to the
// variant whose name its folder or the next above has, and of several for a task the newest counts.
// Warns of metrics that are no single number for each sample, or for which lower is better, and
// leaves them out.
std::map<std::string, TaskScores> ReadHarnessLogs(const std::vector<Path>& logs,
                                                  const Contenders& variants);

}  // namespace winnow
