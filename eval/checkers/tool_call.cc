// The answer makes the reference's tool calls, and no others.

#include <algorithm>

#include "eval/checkers/call_syntax.h"
#include "strategy/checker.h"

namespace winnow {
namespace {

bool SameCall(const ToolCall& given, const ToolCall& wanted) {
  if (given.name != wanted.name || !given.arguments.is_object()) return false;
  if (!given.untyped) return given.arguments == wanted.arguments;
  const auto same = [&](const auto& argument) {
    if (!given.arguments.contains(argument.key())) return false;
    const std::string text = given.arguments[argument.key()];
    return argument.value().is_string() ? argument.value() == text
                                        : argument.value() == ParseLiteral(text);
  };
  const auto arguments = wanted.arguments.items();
  return given.arguments.size() == wanted.arguments.size() &&
         std::all_of(arguments.begin(), arguments.end(), same);
}

class ByToolCall : public Checker {
  Mark Check(const TaskAnswer& answer, std::string_view reference) const override {
    const std::vector<ToolCall> wanted = FindToolCalls(reference);
    const auto malformed = [](const ToolCall& call) { return !call.arguments.is_object(); };
    if ((wanted.empty() && reference != "[]") || std::ranges::any_of(wanted, malformed)) {
      throw InputError(
          R"(the reference must be calls such as [{"name": "f", "arguments": {"x": 1}}], or [] for none)");
    }
    std::vector<ToolCall> unmatched = FindToolCalls(answer.raw);
    Mark mark{unmatched.size() == wanted.size() ? 1.0 : 0.0};
    for (const ToolCall& call : unmatched)
      mark.found += (mark.found.empty() ? "" : ", ") + call.name + call.arguments.dump();
    for (const ToolCall& call : wanted) {
      const auto match = std::ranges::find_if(
          unmatched, [&](const ToolCall& given) { return SameCall(given, call); });
      if (match == unmatched.end()) return {0, mark.found};
      unmatched.erase(match);
    }
    return mark;
  }
};

const bool kToolCall = CheckerRegistry().Add<ByToolCall>(
    {"tool-call", "the answer makes the reference's calls, in any order, with equal arguments"});

}  // namespace
}  // namespace winnow
