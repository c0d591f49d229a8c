#pragma once

#include <array>
#include <string>
#include <string_view>

#include "io/json.h"
#include "report/results.h"

namespace winnow {

// In the order of VariantKind.
inline constexpr std::array<std::string_view, 3> kVariantKindNames = {"original", "compressed",
                                                                      "outside"};

// A variant's summary as scripts read it, in results.json and results.csv alike: a flat object that
// always has the same keys, with null for what is undefined or not finite.
Json SummaryRecord(const VariantResult& variant);

// The text of results.csv: a header, and each variant's record with nothing for a null.
std::string SummaryCsv(const Results& results);

}  // namespace winnow
