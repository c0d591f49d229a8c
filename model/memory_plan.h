#pragma once

#include "checkpoint/variant.h"
#include "ops/runtime.h"

namespace winnow {

// How a runtime's memory is shared out for one variant.
struct MemoryPlan {
  bool resident = true;   // all layers stay placed; otherwise one at a time is
  bool prefetch = false;  // the next layer is placed while this one computes
  int64_t batch_tokens = 0;
  int64_t wave_tokens = 0;
  int64_t cache_bytes = 0;  // for the KV cache
};

// Throws an InputError if the memory cannot hold even one layer and the output head.
MemoryPlan PlanMemory(const Variant& variant, const Runtime& runtime);

}  // namespace winnow
