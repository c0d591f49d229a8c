// The options of a strategy or a statistic, written NAME:key=value,key=value.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace winnow {

// Declares one option, in a registration.
struct OptionSpec {
  std::string name;
  std::string default_value;
  std::string help;
  std::vector<std::string> choices;  // the allowed values; if empty, any value is allowed

  // Returns an option that is "true" or "false", and "false" by default.
  static OptionSpec Switch(const std::string& name, const std::string& help) {
    return {name, "false", help, {"false", "true"}};
  }
};

// The value of every declared option: the user's if one was given, and otherwise the default.
class Options {
 public:
  // Parses `spec`, written NAME[:key=value,...]. Throws an InputError for a key that is not in
  // `known`, or a value that is not among its option's choices.
  Options(const std::string& spec, const std::vector<OptionSpec>& known);
  // Takes the options from `given`, whose values may hold any text, commas too.
  Options(std::string name, std::map<std::string, std::string> given,
          const std::vector<OptionSpec>& known);

  // Returns the value as it was written. Throws an InputError if no such option was declared.
  const std::string& Text(const std::string& name) const;
  // Returns the value. Throws an InputError unless it is a whole number, 0 or more.
  int64_t Count(const std::string& name) const;
  // Returns the value. Throws an InputError unless it is a finite number, 0 or more.
  double Number(const std::string& name) const;
  // Whether an option that was declared by OptionSpec::Switch() is "true".
  bool IsOn(const std::string& name) const { return Text(name) == "true"; }

  // Returns the spec in its one standard spelling: the name, then the options that differ from
  // their defaults, in their declared order.
  const std::string& canonical() const { return canonical_; }

 private:
  std::map<std::string, std::string> values_;
  std::string canonical_;
};

// Returns `spec`, written NAME[:key=value,...], with `option` ("key=value") appended.
inline std::string WithOption(const std::string& spec, const std::string& option) {
  return spec + (spec.find(':') == std::string::npos ? ":" : ",") + option;
}

// Returns the name alone: "m-smoe" for "m-smoe:distance=cosine".
inline std::string NameOf(const std::string& spec) { return spec.substr(0, spec.find(':')); }

}  // namespace winnow
