#include "text/jinja/interpolation.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "io/error.h"
#include "text/jinja/containers.h"
#include "text/jinja/printing.h"

namespace winnow::jinja {
namespace {

constexpr size_t kNpos = std::string_view::npos;
constexpr size_t kLongestDirective = 6;  // "%08.3f"; keeps the width under 10,000

std::string Convert(const std::string& directive, const Value& value) {
  if (directive == "%s") return Str(value);
  if (directive == "%r") return Repr(value);
  const bool integer = directive.back() == 'd' && directive.find('.') == kNpos;
  std::string out;
  bool done = false;
  if (directive.size() <= kLongestDirective && (integer || directive.back() == 'f')) {
    const int64_t whole = integer ? value.integer() : 0;
    const double real = value.number();
    done = std::isfinite(real) &&
           absl::FormatUntyped(&out, absl::UntypedFormatSpec(directive),
                               {integer ? absl::FormatArg(whole) : absl::FormatArg(real)});
  }
  if (!done) Unsupported("the format '" + directive + "'");
  return out;
}

}  // namespace

Value FormatWithPercent(const Value& format, const Value& values) {
  if (format.is_markup()) Unsupported("formatting a string marked safe");
  const Items items = values.is(Value::kTuple) ? values.items() : Items{values};
  std::string_view rest = format.text();
  std::string out;
  size_t used = 0;
  for (size_t start = 0; (start = rest.find('%')) != kNpos;) {
    Append(out, rest.substr(0, start));
    const size_t end = rest.find_first_not_of("-+ .0123456789", start + 1);
    if (end == kNpos) throw InputError("the format ends within a '%' directive");
    if (rest[end] == '(' || static_cast<unsigned char>(rest[end]) > 127) {
      Unsupported("a '%' directive with a name");
    }
    const std::string directive(rest.substr(start, end + 1 - start));
    rest.remove_prefix(end + 1);
    if (directive != "%%" && used == items.size()) throw InputError("too few values to format");
    Append(out, directive == "%%" ? "%" : Convert(directive, items[used++]));
  }
  if (used < items.size() && !values.is(Value::kDict))
    throw InputError("too many values to format");
  Append(out, rest);
  return Value::String(std::move(out));
}

Value FormatWithBraces(const Value& format, const Arguments& arguments) {
  std::string_view rest = format.text();
  std::string out;
  size_t next = 0;
  for (size_t start = 0; (start = rest.find_first_of("{}")) != kNpos;) {
    Append(out, rest.substr(0, start));
    rest.remove_prefix(start);
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      Append(out, rest.substr(0, 1));
      rest.remove_prefix(2);
      continue;
    }
    const size_t end = rest.find('}');
    if (end == 0 || end == kNpos) throw InputError("the format has an unmatched '", rest[0], "'");
    const std::string field(rest.substr(1, end - 1));
    rest.remove_prefix(end + 1);
    if (field.find_first_of(":!.[{") != kNpos) Unsupported("the format '{" + field + "}'");
    const Value* value = nullptr;
    if (size_t index = field.empty() ? next++ : 0;
        field.empty() || absl::SimpleAtoi(field, &index)) {
      if (index < arguments.positional.size()) value = &arguments.positional[index];
    } else {
      value = Lookup(arguments.keyword, Value::String(field));
    }
    if (value == nullptr) throw InputError("there is no value for '{", field, "}'");
    Append(out, Str(*value));
  }
  Append(out, rest);
  return Value::String(std::move(out));
}

}  // namespace winnow::jinja
