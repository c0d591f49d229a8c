// The commands' summaries as text for people.
#pragma once

#include <string>

#include "io/json.h"

namespace winnow {

// A line for each key, with the values aligned.
std::string FormatSummary(const Json& summary);
std::string FormatMethods(const Json& methods);
std::string FormatKernelReports(const Json& reports);

}  // namespace winnow
