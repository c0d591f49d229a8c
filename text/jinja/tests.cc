#include "text/jinja/tests.h"

#include "text/jinja/containers.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/unicode.h"

namespace winnow::jinja {
namespace {

bool HasRemainder(const Value& value, const Value& divisor, int64_t remainder) {
  return Equal(Arithmetic("%", value, divisor), Value::Int(remainder));
}

bool IsSame(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is(Value::kNone) || a.is(Value::kBool)) return Equal(a, b);
  // Whether equal numbers, strings or tuples are one object is an accident of the interpreter.
  if ((a.is_number() || a.is(Value::kString) || a.is(Value::kTuple)) && Equal(a, b)) {
    Unsupported("'sameas' between equal values of type " + std::string(a.type_name()));
  }
  return a.SharesWith(b);
}

constexpr std::pair<std::string_view, bool (*)(const Value&)> kProperties[] = {
    {"defined", [](const Value& v) { return !v.is(Value::kUndefined); }},
    {"undefined", [](const Value& v) { return v.is(Value::kUndefined); }},
    {"none", [](const Value& v) { return v.is(Value::kNone); }},
    {"string", [](const Value& v) { return v.is(Value::kString); }},
    {"mapping", [](const Value& v) { return v.is(Value::kDict); }},
    {"iterable", [](const Value& v) { return IsIterable(v) || v.object<Loop>() != nullptr; }},
    {"sequence",
     [](const Value& v) {
       return v.is_indexed() || v.is(Value::kDict) || v.is(Value::kUndefined);
     }},
    {"boolean", [](const Value& v) { return v.is(Value::kBool); }},
    {"true", [](const Value& v) { return v.is(Value::kBool) && v.truthy(); }},
    {"false", [](const Value& v) { return v.is(Value::kBool) && !v.truthy(); }},
    {"integer", [](const Value& v) { return v.is(Value::kInt); }},
    {"float", [](const Value& v) { return v.is(Value::kFloat); }},
    {"number", [](const Value& v) { return v.is_number(); }},
    {"callable",
     [](const Value& v) {
       return v.is(Value::kUndefined) || v.object<Function>() != nullptr ||
              v.object<Loop>() != nullptr;
     }},
    {"escaped", [](const Value& v) { return v.is_markup(); }},
    {"lower", [](const Value& v) { return IsLower(Str(v)); }},
    {"upper", [](const Value& v) { return IsUpper(Str(v)); }},
    {"even", [](const Value& v) { return HasRemainder(v, Value::Int(2), 0); }},
    {"odd", [](const Value& v) { return HasRemainder(v, Value::Int(2), 1); }},
};

// A test's name, and its operator.
constexpr std::pair<std::string_view, std::string_view> kComparisons[] = {
    {"eq", "=="}, {"equalto", "=="}, {"ne", "!="},         {"lt", "<"},  {"lessthan", "<"},
    {"le", "<="}, {"gt", ">"},       {"greaterthan", ">"}, {"ge", ">="}, {"in", "in"},
};

}  // namespace

bool ApplyTest(const std::string& name, const Value& value, const Arguments& arguments) {
  for (const auto& [candidate, holds] : kProperties) {
    if (candidate != name) continue;
    arguments.Bind({});
    return holds(value);
  }
  for (const auto& [candidate, symbol] : kComparisons) {
    if (name == candidate || name == symbol) {
      return Compare(symbol, value, arguments.Bind({{"other"}})[0]);
    }
  }
  if (name == "sameas") return IsSame(value, arguments.Bind({{"other"}})[0]);
  if (name == "divisibleby") return HasRemainder(value, arguments.Bind({{"num"}})[0], 0);
  Unsupported("the test '" + name + "'");
}

}  // namespace winnow::jinja
