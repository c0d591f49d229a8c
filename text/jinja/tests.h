#pragma once

#include <string>

#include "text/jinja/objects.h"
#include "text/jinja/value.h"

namespace winnow::jinja {

// `value is name(arguments)`
bool ApplyTest(const std::string& name, const Value& value, const Arguments& arguments);

}  // namespace winnow::jinja
