#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <compare>

#include "io/error.h"
#include "text/jinja/containers.h"
#include "text/jinja/interpolation.h"
#include "text/jinja/printing.h"

namespace winnow::jinja {
namespace {

[[noreturn]] void WrongOperands(std::string_view symbol, const Value& a, const Value& b) {
  a.CheckDefined();
  b.CheckDefined();
  throw InputError("cannot apply '", symbol, "' to ", a.type_name(), " and ", b.type_name());
}

bool IsListOrTuple(const Value& value) { return value.is(Value::kList) || value.is(Value::kTuple); }

// Holds every integer and every float exactly.
long double Widen(const Value& number) {
  return number.is_integral() ? static_cast<long double>(number.integer()) : number.number();
}

std::partial_ordering Order(std::string_view symbol, const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) return Widen(a) <=> Widen(b);
  if (a.is(Value::kString) && b.is(Value::kString)) {
    SpendOnText(std::min(a.text().size(), b.text().size()));
    return a.text().compare(b.text()) <=> 0;  // UTF-8 sorts as its code points do
  }
  if (a.kind() != b.kind() || !IsListOrTuple(a)) WrongOperands(symbol, a, b);
  const Items& left = a.items();
  const Items& right = b.items();
  const auto [x, y] = std::mismatch(left.begin(), left.end(), right.begin(), right.end(), Equal);
  if (x == left.end() || y == right.end()) return left.size() <=> right.size();
  return Order(symbol, *x, *y);
}

Value IntegerArithmetic(std::string_view symbol, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflow = false;
  if (symbol == "+") {
    overflow = __builtin_add_overflow(a, b, &result);
  } else if (symbol == "-") {
    overflow = __builtin_sub_overflow(a, b, &result);
  } else if (symbol == "*" || (symbol == "//" && b == -1)) {
    overflow = __builtin_mul_overflow(a, b, &result);
  } else if (b != -1) {
    const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    result = symbol == "%" ? a % b + (rounded_up ? b : 0) : a / b - (rounded_up ? 1 : 0);
  }
  if (overflow) Unsupported("an integer beyond 64 bits");
  return Value::Int(result);
}

double FloatArithmetic(std::string_view symbol, double a, double b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  const double rest = std::fmod(a, b);
  const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
  if (symbol == "%") return std::copysign(rounded_up ? rest + b : rest, b);
  return std::copysign(std::round((a - rest) / b) - (rounded_up ? 1 : 0), a / b);
}

Value Repeat(const Value& sequence, int64_t times) {
  const size_t count = sequence.truthy() ? std::max<int64_t>(times, 0) : 0;
  if (sequence.is(Value::kString)) {
    const std::string& piece = sequence.text();
    CheckTextSize(piece.size(), count);
    const size_t size = piece.size() * count;
    std::string text = count > 0 ? piece : "";
    text.reserve(size);
    while (text.size() < size) text.append(text, 0, size - text.size());
    return Value::String(std::move(text), sequence.is_markup());
  }
  const Items& piece = sequence.items();
  CheckHeldSize(piece.size() * sizeof(Value), count);
  Items items;
  items.reserve(piece.size() * count);
  for (size_t i = 0; i < count; ++i) items.insert(items.end(), piece.begin(), piece.end());
  return Value::Sequence(sequence.kind(), std::move(items));
}

}  // namespace

bool Equal(const Value& a, const Value& b) {
  Spend(1);
  if (a.is_number() && b.is_number()) return Widen(a) == Widen(b);
  if (a.kind() != b.kind()) return false;
  if (a.is(Value::kUndefined) || a.is(Value::kNone) || a.SharesWith(b)) return true;
  if (a.is(Value::kObject)) return false;
  if (a.is(Value::kString)) {
    if (a.text().size() == b.text().size()) SpendOnText(a.text().size());
    return a.text() == b.text();
  }
  if (a.is(Value::kValuesView) || Length(a) != Length(b)) return false;
  if (a.is_indexed())
    return std::equal(a.items().begin(), a.items().end(), b.items().begin(), Equal);
  if (a.has_items()) {
    return std::all_of(a.items().begin(), a.items().end(),
                       [&](const Value& item) { return Contains(b, item); });
  }
  return std::all_of(a.entries().begin(), a.entries().end(), [&](const auto& entry) {
    const Value* other = Lookup(b.entries(), entry.first);
    return other != nullptr && Equal(entry.second, *other);
  });
}

bool Compare(std::string_view symbol, const Value& a, const Value& b) {
  if (symbol == "==") return Equal(a, b);
  if (symbol == "!=") return !Equal(a, b);
  if (symbol == "in") return Contains(b, a);
  if (symbol == "not in") return !Contains(b, a);
  const std::partial_ordering order = Order(symbol, a, b);
  if (std::is_eq(order)) return symbol.ends_with('=');
  return symbol.starts_with('<') ? std::is_lt(order) : std::is_gt(order);
}

Value Arithmetic(std::string_view symbol, const Value& a, const Value& b) {
  if (symbol == "~") return Value::String(Str(a) + Str(b));
  if (a.is_number() && b.is_number()) {
    if ((symbol[0] == '/' || symbol == "%") && b.number() == 0) {
      throw InputError("division by zero");
    }
    if (a.is_integral() && b.is_integral() && symbol != "/") {
      return IntegerArithmetic(symbol, a.integer(), b.integer());
    }
    return Value::Float(FloatArithmetic(symbol, a.number(), b.number()));
  }
  if (symbol == "+" && a.is(Value::kString) && b.is(Value::kString)) {
    if (!a.is_markup() && !b.is_markup()) return Value::String(a.text() + b.text());
    return Value::String(Html(a) + Html(b), /*markup=*/true);
  }
  if (symbol == "+" && a.kind() == b.kind() && IsListOrTuple(a)) {
    CheckHeldSize(sizeof(Value), a.items().size() + b.items().size());
    Items items = a.items();
    items.insert(items.end(), b.items().begin(), b.items().end());
    return Value::Sequence(a.kind(), std::move(items));
  }
  if (symbol == "*" && a.is_integral() != b.is_integral()) {
    const Value& sequence = a.is_integral() ? b : a;
    if (sequence.is(Value::kString) || IsListOrTuple(sequence)) {
      return Repeat(sequence, (a.is_integral() ? a : b).integer());
    }
  }
  if (symbol == "%" && a.is(Value::kString)) return FormatWithPercent(a, b);
  WrongOperands(symbol, a, b);
}

Value Negate(const Value& value) {
  return value.is_integral() ? IntegerArithmetic("-", 0, value.integer())
                             : Value::Float(-value.number());
}

}  // namespace winnow::jinja
