#pragma once

#include <optional>
#include <string>

#include "text/jinja/value.h"

// Values as text.
namespace winnow::jinja {

// Python's str() and repr(). Objects and ranges are refused.
std::string Str(const Value& value);
std::string Repr(const Value& value);

// str(), escaped as HTML unless it is markup already.
std::string Html(const Value& value);

// The options of Python's json.dumps.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";
};

std::string ToJson(const Value& value, const JsonStyle& style);

}  // namespace winnow::jinja
