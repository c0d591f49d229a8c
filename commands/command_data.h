// The data that the commands calibrate and compress are given.
#pragma once

#include "commands/commands.h"
#include "experiments/data_source.h"

namespace winnow {

// Opens a source for each entry of `options.data`. Reads and checks the files, but runs no model.
std::vector<DataSource> OpenSources(const DataOptions& options, NamedModel& model, uint64_t seed);

// Does the same for sources that each have their own options. A source with no name gets its
// data's, and a path may be "self" or "self:NAME".
std::vector<DataSource> OpenSources(std::vector<SourceSpec> specs, NamedModel& model,
                                    uint64_t seed);

// Returns the statistics that these methods need, or all registered ones if there are none, and
// "count". Replaces `methods` by their canonical specs.
std::set<std::string> StatisticsToCollect(std::vector<std::string>& methods);

// Calibration data, and the statistics that were collected on it.
struct Measured {
  std::vector<CalibrationData> data;
  Statistics statistics;  // has no sources if no statistic was asked for
};

// Generates the text of any "self" source, and collects the named statistics on all the sources.
// Throws an InputError beforehand if that work cannot fit in the memory. With `with_mtp`, the
// statistics include those of a block for multi-token prediction.
Measured Measure(NamedModel& model, std::vector<DataSource> sources,
                 const std::set<std::string>& statistics, const Savepoint& savepoint,
                 bool with_mtp = true);

}  // namespace winnow
