#pragma once

#include "strategy/repairing/repair_options.h"
#include "strategy/strategy.h"

namespace winnow {

// What is done to each layer in turn: narrowing, a repair, or the one and then the other.
struct Treatment {
  std::optional<Narrowing> narrowing;  // the plan must then be from OutlineNarrowing()
  std::optional<ChosenRepair> repair;

  // The repair's name, or "narrowing".
  std::string name() const { return repair ? repair->name : "narrowing"; }
  // The words for it in progress bars and messages.
  std::string activity() const {
    if (!repair) return "narrowing";
    return (narrowing ? "narrowing and " : "") + repair->object->activity();
  }
};

}  // namespace winnow
