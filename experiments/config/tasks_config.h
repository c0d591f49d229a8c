// The part of a config under `evaluate.tasks`.
#pragma once

#include "experiments/config/config_node.h"
#include "experiments/config/experiment.h"

namespace winnow {

// Reads one source of tasks or a list of them. `max_new_tokens` is for those that give none.
std::vector<TaskSpec> ReadTaskSpecs(const ConfigNode& node, int max_new_tokens);

// Makes the checker NAME[:key=value,...], or that of an object with its "name" and its options.
ChosenChecker MakeChecker(const Json& given);

}  // namespace winnow
