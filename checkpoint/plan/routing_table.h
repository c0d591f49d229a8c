// The tables that give each token its experts, in DeepSeek-V4's first layers.
#pragma once

#include "checkpoint/checkpoint.h"
#include "checkpoint/layer_plan.h"

namespace winnow {

// Returns the layer's table [vocabulary, k] in terms of the plan's `slots`, in its stored type. A
// token keeps each of its experts that survives. In place of one that does not, it gets the
// surviving slot whose router row points most nearly the same way, among those that it does not
// have yet. So its slots stay distinct, as serving engines expect. Throws an InputError if a row of
// the checkpoint's table is not k distinct experts.
Tensor PlannedTable(const Checkpoint& checkpoint, int layer, const std::vector<Slot>& slots);

}  // namespace winnow
