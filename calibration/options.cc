#include "calibration/options.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "io/error.h"

namespace winnow {
namespace {

std::map<std::string, std::string> GivenIn(const std::string& spec) {
  std::map<std::string, std::string> given;
  const std::string list = spec.substr(std::min(spec.size(), NameOf(spec).size() + 1));
  for (const auto item : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    const size_t equals = item.find('=');
    if (equals == item.npos) throw InputError("option '", item, "' is not of the form key=value");
    const std::string key(absl::StripAsciiWhitespace(item.substr(0, equals)));
    if (!given.emplace(key, absl::StripAsciiWhitespace(item.substr(equals + 1))).second) {
      throw InputError("option '", key, "' is given twice");
    }
  }
  return given;
}

}  // namespace

Options::Options(const std::string& spec, const std::vector<OptionSpec>& known)
    : Options(NameOf(spec), GivenIn(spec), known) {}

Options::Options(std::string name, std::map<std::string, std::string> given,
                 const std::vector<OptionSpec>& known)
    : values_(std::move(given)), canonical_(std::move(name)) {
  std::vector<std::string> keys;
  keys.reserve(known.size());
  for (const OptionSpec& option : known) keys.push_back(option.name);
  for (const auto& [key, value] : values_) {
    if (std::ranges::count(keys, key) == 0) throw InputError(UnknownName("option", key, keys));
  }

  char separator = ':';
  for (const OptionSpec& option : known) {
    const std::string& value = values_.emplace(option.name, option.default_value).first->second;
    if (value == option.default_value) continue;
    const std::vector<std::string>& choices = option.choices;
    if (!choices.empty() && std::count(choices.begin(), choices.end(), value) == 0) {
      throw InputError(UnknownName(option.name, value, choices));
    }
    canonical_ += Concat(separator, option.name, "=", value);
    separator = ',';
  }
}

const std::string& Options::Text(const std::string& name) const {
  if (values_.contains(name)) return values_.at(name);
  for (const auto& [key, value] : values_) {
    if (key.ends_with("_" + name))
      throw InputError("it reads the option '", name, "', and there is only '", key, "'");
  }
  throw InputError("it reads the option '", name, "', which its registration does not declare");
}

int64_t Options::Count(const std::string& name) const {
  int64_t count = 0;
  if (!absl::SimpleAtoi(Text(name), &count) || count < 0) {
    throw InputError("option '", name, "' must be a whole number, 0 or more, not '", Text(name),
                     "'");
  }
  return count;
}

double Options::Number(const std::string& name) const {
  double number = 0;
  if (!absl::SimpleAtod(Text(name), &number) || !std::isfinite(number) || number < 0) {
    throw InputError("option '", name, "' must be a number, 0 or more, not '", Text(name), "'");
  }
  return number;
}

}  // namespace winnow
