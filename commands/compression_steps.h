// The steps of compressing that are the same whether the result goes to a folder or stays in
// memory.
#pragma once

#include "commands/checked_compression.h"

namespace winnow {

// Parses `given`, each SOURCE=WEIGHT, into weights by the source's name. Throws an InputError
// unless each names just one of `sources` or of the sources of `statistics`.
std::map<std::string, double> ReadWeights(const std::vector<std::string>& given,
                                          const std::vector<DataSource>& sources,
                                          const Statistics& statistics);
// Returns the request's statistics. Throws an InputError unless they are this model's, and have all
// that the method needs.
Statistics StoredStatistics(const CompressRequest& request, const Method& method,
                            NamedModel& model);

// Returns what the plan depends on, but for a held plan or held statistics. `data` stands for the
// sources. The memory is no part of that: work that was saved with another limit is as good.
Json InputsOf(const CompressRequest& request, const Json& data);

// Where a plan's work is kept while it is made.
struct PlanPlace {
  Path near;  // computed experts wait on this path's disk
  Savepoint savepoint;
  Destination destination;
};
// Calibrates if it must, and returns the plan of the request's method, or its stored plan after any
// repair.
Plan PlanFor(const CompressRequest& request, const CheckedCompression& checked, NamedModel& model,
             std::vector<DataSource> sources, uint64_t seed, const PlanPlace& place);

// Returns the method, and the shape and size of the variant in this layout beside the original's.
Json SummaryOf(const Variant& variant, Layout layout);

}  // namespace winnow
