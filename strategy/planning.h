// Making a plan from a method and the statistics that calibration collected.
#pragma once

#include "calibration/calibrate.h"
#include "checkpoint/plan/blueprint.h"
#include "strategy/repairing/repair_options.h"
#include "strategy/strategy.h"

namespace winnow {

// A strategy with its options.
using Method = Registry<Strategy>::Instance;

// Makes the method that `spec`, written NAME[:key=value,...], asks for. Throws an InputError for an
// unknown name or a bad option.
Method MakeMethod(const std::string& spec);

// Everything that MakePlan() works from, apart from the method and the budget.
struct PlanInputs {
  std::shared_ptr<const Checkpoint> checkpoint;
  Statistics statistics;
  std::span<const CalibrationData> data;  // may be empty unless ReadsData()
  Runtime runtime;
  Path scratch;  // computed experts are kept on this path's disk, or in memory if it is empty
  Savepoint savepoint;
  // The kind of output that the plan will become. A repair writes its experts straight into a draft
  // of that output.
  Destination destination = Destination::kPlan;
  Mapping set_aside = Mapping::kReadOnly;  // of the experts that LayerView::SetAside() returns
};

// Returns the canonical names of all the statistics that the methods need.
std::set<std::string> StatisticsFor(const std::vector<Method>& methods);
// Throws an InputError if `statistics` lacks a statistic that the method needs.
void RequireStatistics(const Method& method, const Statistics& statistics);
// Returns whether the method's experts get new weights after its strategy, by narrowing or by a
// repair. Those go straight into a draft of the output.
inline bool FitsExperts(const Method& method) {
  return method.object->narrowing() || RepairOf(method.options);
}
// Returns whether the method runs the model on the calibration data, and so needs more than the
// statistics.
bool ReadsData(const Method& method);
// Returns {file name: SHA-256} for the plugins that the method, its statistics, its criteria and
// its repair come from.
Json PluginsOf(const Method& method);
// Returns each data source's name, token count, weight and fingerprint, for a plan's provenance.
Json DescribeSources(std::span<const CalibrationData> data);

// Runs the strategy, validates its plan, narrows and repairs it if the method says so, and records
// the provenance. With several ranks, only rank 0 runs the strategy, and only its result is the
// plan.
Plan MakePlan(const Method& method, const Budget& budget, const PlanInputs& inputs);
// Keys the layer plans by decoder layer. Does not validate, repair or record provenance.
Plan PlanOf(std::vector<LayerPlan> layers, const ModelConfig& config);

// Returns a hash of each planned expert's sources, the router slots and the width. Weights do not
// affect it.
std::string HashOfGroups(const Plan& plan);

// Warns of experts that saw no calibration token, since they often serve another language or
// domain.
void WarnOfUnusedExperts(const Statistics& statistics);

}  // namespace winnow
