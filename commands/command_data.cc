#include "commands/command_data.h"

#include "distributed/ranks.h"
#include "experiments/model_cost.h"
#include "io/file_name.h"
#include "strategy/mtp_cut.h"
#include "strategy/planning.h"
#include "text/data_files.h"

namespace winnow {

std::vector<DataSource> OpenSources(const DataOptions& options, NamedModel& model, uint64_t seed) {
  std::vector<DataSpec> specs;
  for (const std::string& path : options.data) {
    if (std::count(options.data.begin(), options.data.end(), path) > 1) {
      throw InputError("--data names ", path, " twice");
    }
    specs.emplace_back(options.reading).path = path;
  }
  LimitPartsToSourcesWithThem(specs);
  std::vector<SourceSpec> sources;
  sources.reserve(specs.size());
  for (const DataSpec& data : specs) {
    sources.push_back({.data = data,
                       .samples = options.samples,
                       .max_length = options.max_length,
                       .pack = options.pack});
  }
  return OpenSources(std::move(sources), model, seed);
}

std::vector<DataSource> OpenSources(std::vector<SourceSpec> specs, NamedModel& model,
                                    uint64_t seed) {
  std::vector<DataSource> sources;
  for (SourceSpec& spec : specs) {
    const std::string name = spec.name;
    if (const std::string path = spec.data.path; IsSelf(path) && !spec.data.held) {
      AtPlace("--data", [&] { SetToSelf(path, spec); });
    } else {
      spec.name = NameOfData(spec.data);
    }
    if (!name.empty()) spec.name = name;
    sources.emplace_back(spec, model, model.config().context, seed);
  }
  return sources;
}

std::set<std::string> StatisticsToCollect(std::vector<std::string>& methods) {
  const bool all = methods.empty();
  if (all) methods = StrategyRegistry().names();
  std::vector<Method> made;
  for (std::string& spec : methods) {
    made.push_back(MakeMethod(all ? WithOption(spec, "protect=true") : spec));
    if (!all) spec = made.back().spec;
  }
  std::set<std::string> wanted = StatisticsFor(made);
  wanted.insert("count");
  return wanted;
}

namespace {

Measured MeasureDecoder(NamedModel& model, std::vector<DataSource> sources,
                        const std::set<std::string>& statistics, const Savepoint& savepoint) {
  Decoder decoder = model.MakeDecoder();
  for (DataSource& source : sources) {
    if (source.sampled())
      source.Adopt(source.Sample(decoder, savepoint.Part(FileNameFor(source.spec().name))));
  }
  Measured measured{ForCalibration(sources)};
  if (!statistics.empty())
    measured.statistics = Calibrate(decoder, measured.data, statistics, savepoint);
  return measured;
}

}  // namespace

Measured Measure(NamedModel& model, std::vector<DataSource> sources,
                 const std::set<std::string>& statistics, const Savepoint& savepoint,
                 bool with_mtp) {
  if (sources.empty()) return {};
  RequireFit(model, [&](const ModelCost& cost) { cost.Calibrate(sources, statistics); });
  Measured measured = MeasureDecoder(model, std::move(sources), statistics, savepoint);
  if (with_mtp && !statistics.empty())
    OnLead([&] {
      CalibrateMtp(model.checkpoint(), measured.data, model.runtime(), measured.statistics);
    });
  EvictMappedFiles();
  return measured;
}

}  // namespace winnow
