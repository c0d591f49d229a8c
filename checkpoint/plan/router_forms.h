// How a checkpoint's routers, which may be quantised, are stored once a plan has changed their
// rows.
#pragma once

#include "checkpoint/plan/variant.h"

namespace winnow {

// Returns the tensors that store the router's weight under a layer's plan. Rows that the plan only
// selects keep their bytes where the format allows, and a router of the plan's own is encoded.
StoredWeight PlannedRouter(const Checkpoint& checkpoint, int layer, const LayerPlan& plan);

// Returns all the tensors that an export has for a layer's router, by their names in the MoE block.
NamedTensors StoredRouter(const Variant& variant, int layer);

// Throws an InputError if the format of a router cannot store it with this many slots.
void RequireRoutersFit(const Checkpoint& checkpoint, int64_t slots);

// Returns the bytes that store the weight of a layer's router if it has this many slots, without
// reading it. If the format cannot store that many, it gives their share of the present bytes.
int64_t RouterWeightBytes(const Checkpoint& checkpoint, int layer, int64_t slots);

}  // namespace winnow
