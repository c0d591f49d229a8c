#pragma once

#include "commands/commands.h"
#include "experiments/card/model_card.h"

namespace winnow {

// Returns what the card of `winnow compress` says beyond the plan. For a method or a refit, that is
// the command. For the unchanged plan of a finished run on this model, it is the run's config and
// results.
CardSections SectionsOf(const CompressRequest& request, const Settings& settings,
                        NamedModel& model);

}  // namespace winnow
