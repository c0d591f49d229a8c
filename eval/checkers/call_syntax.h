// Finds the tool calls in a model's answer, in whichever syntax its family writes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

namespace winnow {

struct ToolCall {
  std::string name;
  nlohmann::json arguments;  // an object, or null if they are malformed
  // Whether the syntax writes every value as bare text, so that 3 and "3" look the same. The values
  // of `arguments` are then those texts.
  bool untyped = false;
};

// Returns the calls in `answer`, which has its special tokens. They are all of one syntax.
std::vector<ToolCall> FindToolCalls(std::string_view answer);

// Reads a value in JSON or as a Python literal. Returns a discarded value if it is neither.
nlohmann::json ParseLiteral(std::string_view text);

}  // namespace winnow
