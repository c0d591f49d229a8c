// Calibrating and compressing in memory.

#include "commands/check_output.h"
#include "commands/command_data.h"
#include "commands/compression_steps.h"
#include "commands/in_memory/operations.h"
#include "commands/in_memory/scratch_output.h"
#include "io/hash.h"

namespace winnow {
namespace {

void RequireCheckpoint(const OpenModel& model, const char* action) {
  if (model.plan())
    throw InputError("cannot ", action, " a variant; use its original, or save it and load that");
  model.named().config().RequireExperts();
}

// Returns InputsOf(sources) with each source's weight, which a command takes as a flag instead.
Json WeightedInputs(const std::vector<DataSource>& sources) {
  Json inputs = InputsOf(sources);
  for (size_t i = 0; i < sources.size(); ++i) inputs[i].push_back(OrNull(sources[i].spec().weight));
  return inputs;
}

// Hashes the numbers themselves, since the caller may have changed them after calibration.
std::string HashOfStatistics(const Statistics& statistics) {
  std::string hashes;
  for (const SourceStatistics& source : statistics.sources) {
    hashes += DumpLine({source.name, source.tokens, OrNull(source.weight)});
    for (const auto& [key, field] : source.fields)
      hashes += key + Sha256(BytesOf(field.contiguous()));
  }
  return Sha256(hashes);
}

}  // namespace

Statistics CalibrateInMemory(const OpenModel& model, std::vector<SourceSpec> data,
                             std::vector<std::string> methods,
                             const std::vector<std::string>& statistics, uint64_t seed) {
  RequireCheckpoint(model, "calibrate");
  if (data.empty()) throw InputError("there is no data to calibrate on");
  std::set<std::string> wanted = {"count"};
  if (!methods.empty() || statistics.empty()) wanted = StatisticsToCollect(methods);
  for (const std::string& spec : statistics) wanted.insert(StatisticRegistry().Make(spec).spec);
  NamedModel& named = model.Reopen();
  std::vector<DataSource> sources = OpenSources(std::move(data), named, seed);
  const ScratchOutput output(model, "calibrate", seed,
                             {{"the data", InputsOf(sources)}, {"the statistics", wanted}});
  Statistics measured = Measure(named, std::move(sources), wanted, output.savepoint()).statistics;
  WarnOfUnusedExperts(measured);
  output.Finish();
  return measured;
}

void SaveStatistics(const Statistics& statistics, const Path& path, bool force) {
  CalibrateRequest request;
  request.out = path;
  request.force = force;
  CheckOutput(request);
  WriteStatistics(statistics, path);
}

OpenModel CompressInMemory(const OpenModel& model, CompressRequest request,
                           std::vector<SourceSpec> data, uint64_t seed, const std::string& recipe) {
  if (!request.method.empty()) RequireCheckpoint(model, "compress");
  request.held_plan = model.plan();
  request.compact = true;  // any plan fits that layout, and saving checks the one that it is given
  NamedModel& named = model.Reopen();
  std::vector<DataSource> sources = OpenSources(std::move(data), named, seed);
  const ScratchOutput output(model, "compress", seed, InputsOf(request, WeightedInputs(sources)),
                             [&] {
                               const auto& held = request.held_statistics;
                               return Json{{"the statistics", held ? HashOfStatistics(*held) : ""}};
                             });
  const CheckedCompression checked(request, named, sources, seed);
  Plan plan = PlanFor(request, checked, named, std::move(sources), seed,
                      {output.path(), output.savepoint(), Destination::kPlan});
  plan.draft = nullptr;  // its files go now, and the plan's tensors keep them mapped
  OpenModel variant = model.WithPlan(std::move(plan), {recipe});
  output.Finish();
  return variant;
}

}  // namespace winnow
