#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "calibration/options.h"
#include "io/error.h"

namespace winnow {

// The name of a registry's entry, and what `winnow methods` says about it.
struct Description {
  std::string name;  // letters, digits, '-' and '_'
  std::string summary;
  std::string source;  // the paper, if there is one
  std::vector<OptionSpec> options;
};

// Returns why an entry with this description cannot be registered, or "" if it can. `taken` has the
// names that are in use, and `common` the options that every entry has.
std::string FaultOf(const Description& description, const std::vector<std::string>& taken,
                    const std::vector<OptionSpec>& common);

// The named implementations of an interface.
template <typename Base>
class Registry {
 public:
  // Makes an implementation for the options that the user gave.
  using Factory = std::function<std::unique_ptr<Base>(const Options&)>;

  // Returns the options that every entry takes.
  using CommonOptions = std::function<std::vector<OptionSpec>()>;

  // An implementation, with the text that it was made from.
  struct Instance {
    std::string spec;  // as Options::canonical() spells it
    std::shared_ptr<const Base> object;
    Options options;
  };

  // `kind` is what messages call an entry. Every entry takes the `common` options after its own.
  explicit Registry(std::string kind, std::vector<OptionSpec> common = {})
      : Registry(std::move(kind), CommonOptions([common = std::move(common)] { return common; })) {}
  // Makes a registry that calls `common` whenever it needs the common options, so that a plugin can
  // add to them.
  Registry(std::string kind, CommonOptions common)
      : kind_(std::move(kind)), common_(std::move(common)) {}

  // Registers `make` under the description's name, and returns whether that worked. The result lets
  // a file register itself by initialising a constant. Static initialisation must not throw, so a
  // taken or invalid name is reported later, by RequireSound().
  bool Add(const Description& description, Factory make) {
    const std::string fault = WhyRefused(description);
    if (fault.empty()) {
      entries_.emplace(description.name, Entry{description, std::move(make)});
    } else {
      fault_ = fault;
    }
    return fault.empty();
  }

  // Registers the class T. It is constructed from `const Options&` if it has such a constructor,
  // and otherwise by its default constructor.
  template <typename T>
  bool Add(const Description& description) {
    return Add(description, [](const Options& options) -> std::unique_ptr<Base> {
      if constexpr (std::is_constructible_v<T, const Options&>) {
        return std::make_unique<T>(options);
      } else {
        return std::make_unique<T>();
      }
    });
  }

  // Removes the entry of this name, if there is one. No work that uses the registry may be running.
  void Remove(const std::string& name) { entries_.erase(name); }

  // Returns why Add() would refuse this description, or "" if it would not.
  std::string WhyRefused(const Description& description) const {
    const std::string fault = FaultOf(description, names(), common_());
    return fault.empty() ? "" : Concat("the ", kind_, " '", description.name, "' ", fault);
  }

  // Throws an InputError if any call of Add() has failed.
  void RequireSound() const {
    if (!fault_.empty()) throw InputError(fault_);
  }

  // Makes the implementation that NAME[:key=value,...] asks for. Throws an InputError for an
  // unknown name or a bad option.
  Instance Make(const std::string& spec) const {
    RequireSound();
    const auto entry = entries_.find(NameOf(spec));
    if (entry == entries_.end()) throw InputError(UnknownName(kind_, NameOf(spec), names()));
    return AtPlace(spec, [&] {
      const Options options(spec, OptionsOf(entry->first));
      return Instance{options.canonical(), entry->second.make(options), options};
    });
  }

  // Makes the implementation of a registered name, from options that have been read already.
  std::unique_ptr<Base> Construct(const std::string& name, const Options& options) const {
    return entries_.at(name).make(options);
  }

  // Returns what the entry of this name was registered with.
  const Description& Describe(const std::string& name) const {
    return entries_.at(name).description;
  }
  // Returns the entry's own options, followed by the common ones.
  std::vector<OptionSpec> OptionsOf(const std::string& name) const {
    std::vector<OptionSpec> options = Describe(name).options;
    for (const OptionSpec& option : common_()) options.push_back(option);
    return options;
  }

  // The names of all entries, in alphabetical order.
  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) names.push_back(name);
    return names;
  }

 private:
  struct Entry {
    Description description;
    Factory make;
  };

  std::string kind_;
  CommonOptions common_;
  std::map<std::string, Entry> entries_;
  std::string fault_;
};

}  // namespace winnow
