#pragma once

#include "text/jinja/objects.h"
#include "text/jinja/value.h"

// Python's two ways of putting values into a string.
namespace winnow::jinja {

// `format % values`, for %s, %r and %%, and for %d and %f with flags, a width and a precision.
Value FormatWithPercent(const Value& format, const Value& values);

// `format.format(...)`, for {}, {0} and {name}.
Value FormatWithBraces(const Value& format, const Arguments& arguments);

}  // namespace winnow::jinja
