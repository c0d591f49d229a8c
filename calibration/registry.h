#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "calibration/options.h"
#include "io/error.h"

namespace winnow {

// How a strategy or a statistic presents itself.
struct Description {
  std::string name;
  std::string summary;
  std::string source;  // the paper, if there is one
  std::vector<OptionSpec> options;
};

// The named implementations of an interface.
template <typename Base>
class Registry {
 public:
  struct Entry {
    Description description;
    std::function<std::unique_ptr<Base>(const Options&)> make;
  };
  struct Instance {
    std::string spec;  // in its canonical form
    std::shared_ptr<const Base> object;
  };

  explicit Registry(std::string kind) : kind_(std::move(kind)) {}

  // T is made from `const Options&` if it can be, and else from nothing. The result lets a file
  // register itself by initialising a constant.
  template <typename T>
  bool Add(const Description& description) {
    const auto make = [](const Options& options) -> std::unique_ptr<Base> {
      if constexpr (std::is_constructible_v<T, const Options&>) {
        return std::make_unique<T>(options);
      } else {
        return std::make_unique<T>();
      }
    };
    if (!entries_.emplace(description.name, Entry{description, make}).second) {
      throw std::logic_error(
          Concat("the ", kind_, " '", description.name, "' is registered twice"));
    }
    return true;
  }

  // From NAME[:key=value,...]. Throws an InputError for an unknown name or a bad option.
  Instance Make(const std::string& spec) const {
    const auto entry = entries_.find(NameOf(spec));
    if (entry == entries_.end()) throw InputError(UnknownName(kind_, NameOf(spec), names()));
    return AtPlace(spec, [&] {
      const Options options(spec, entry->second.description.options);
      return Instance{options.canonical(), entry->second.make(options)};
    });
  }

  const Description& Describe(const std::string& name) const {
    return entries_.at(name).description;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) names.push_back(name);
    return names;
  }

 private:
  std::string kind_;
  std::map<std::string, Entry> entries_;
};

}  // namespace winnow
