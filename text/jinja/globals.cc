#include "text/jinja/globals.h"

#include <array>
#include <ctime>

#include <absl/time/time.h>

#include "io/error.h"
#include "text/jinja/containers.h"
#include "text/jinja/printing.h"
#include "text/jinja/unicode.h"

namespace winnow::jinja {
namespace {

Value Range(const Arguments& arguments) {
  const bool stop_only = arguments.positional.size() == 1;
  const Items bound = stop_only ? Items{Value::Int(0), arguments.Bind({{"stop"}})[0], Value::Int(1)}
                                : arguments.Bind({{"start"}, {"stop"}, {"step", Value::Int(1)}});
  const int64_t stop = bound[1].integer();
  const int64_t step = bound[2].integer();
  if (step == 0) throw InputError("a range's step cannot be zero");
  Items items;
  for (int64_t i = bound[0].integer(); step > 0 ? i < stop : i > stop;) {
    if (std::ssize(items) == kMaxRange) {
      throw InputError("a range has more than ", kMaxRange, " items");
    }
    items.push_back(Value::Int(i));
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return Value::Sequence(Value::kRange, std::move(items));
}

Value MakeDict(const Arguments& arguments) { return Value::Dict(MakeEntries(arguments)); }

Value Raise(const Arguments& arguments) { throw InputError(Str(arguments.Bind({{"message"}})[0])); }

// One directive, such as "%b" or "%-d", as Python gives it for a time that has no zone.
std::string TimeField(const std::string& directive, const std::tm& time) {
  if (directive == "%z" || directive == "%Z") return "";
  if (directive == "%f") return "000000";
  if (directive.size() < 2 ||
      std::string_view("aAbBcCdDeFgGhHIjklmMnprRStTuUVwWxXyY%").find(directive.back()) ==
          std::string_view::npos) {
    Unsupported("the time format '" + directive + "'");
  }
  std::array<char, 64> field{};
  return {field.data(), std::strftime(field.data(), field.size(), directive.c_str(), &time)};
}

Value FormatDay(absl::CivilDay day, std::string_view format) {
  const absl::TimeZone utc = absl::UTCTimeZone();
  const std::tm time = absl::ToTM(absl::FromCivil(day, utc), utc);
  std::string out;
  for (size_t start = 0; (start = format.find('%')) != std::string_view::npos;) {
    Append(out, format.substr(0, start));
    format.remove_prefix(start);
    const size_t length = ByteOffset(format, format.starts_with("%-") ? 3 : 2);
    Append(out, TimeField(std::string(format.substr(0, length)), time));
    format.remove_prefix(length);
  }
  Append(out, format);
  return Value::String(std::move(out));
}

}  // namespace

Globals::~Globals() {
  for (const std::shared_ptr<Namespace>& space : namespaces_) space->Clear();
}

std::optional<Value> Globals::Find(const std::string& name) {
  Function::Body body;
  if (name == "range") {
    body = Range;
  } else if (name == "dict") {
    body = MakeDict;
  } else if (name == "raise_exception") {
    body = Raise;
  } else if (name == "namespace") {
    body = [this](const Arguments& arguments) { return MakeNamespace(arguments); };
  } else if (name == "strftime_now") {
    body = [this](const Arguments& arguments) {
      return FormatDay(today_, arguments.Bind({{"format"}})[0].text());
    };
  } else if (name == "cycler" || name == "joiner" || name == "lipsum" || name == "self") {
    Unsupported("'" + name + "'");
  } else {
    return std::nullopt;
  }
  return Function::Make("function", std::move(body));
}

Value Globals::MakeNamespace(const Arguments& arguments) {
  const auto space = std::make_shared<Namespace>();
  namespaces_.push_back(space);
  for (const auto& [name, value] : MakeEntries(arguments)) space->Set(name, value);
  return Value::Of(space);
}

}  // namespace winnow::jinja
