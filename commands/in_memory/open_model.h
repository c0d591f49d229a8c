// A model that stays open from one call to the next, for a front end that keeps results in memory.
#pragma once

#include "commands/command_output.h"
#include "experiments/card/model_card.h"

namespace winnow {

// A checkpoint, or a variant of one that has not been written. Copies share the checkpoint. Only
// one thread at a time may use them, within RunInContext().
class OpenModel {
 public:
  // Opens a folder or a hub name, and downloads the weights if it must. It keeps the runtime
  // options of the current context. Unfinished work is saved in the folder `scratch`.
  OpenModel(const std::string& name, Settings settings, Path scratch);

  // Returns the checkpoint seen through `plan`, in place of any that this has.
  OpenModel WithPlan(Plan plan, CardSections card = {}) const;
  // Does the same for a plan's file.
  OpenModel WithPlanFile(const Path& path) const;

  // Returns the checkpoint's model, with the device and its free memory looked at anew. Throws an
  // InputError if a file of its weights has changed, since reading those could then crash.
  NamedModel& Reopen() const;
  // Returns it as the last Reopen() left it.
  NamedModel& named() const { return *named_; }
  const Settings& settings() const { return settings_; }
  const Path& scratch() const { return scratch_; }
  // Returns the plan as it was given, or null for the checkpoint itself.
  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  Variant variant() const { return Variant(named_->checkpoint(), plan_ ? *plan_ : Plan()); }
  // Returns a hash of the checkpoint and of all that the plan holds, which it reads.
  std::string Fingerprint() const;

  // Write a checkpoint with its card, or only the plan, into a new or empty folder.
  void Save(const Path& folder, Layout layout) const;
  void SavePlan(const Path& folder) const;

 private:
  std::shared_ptr<NamedModel> named_;
  std::map<Path, std::string> versions_;  // of the weights' files, when they were opened
  Settings settings_;
  Path scratch_;
  std::shared_ptr<const Plan> plan_;
  CardSections card_;
};

}  // namespace winnow
