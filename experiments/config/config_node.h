#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "experiments/settings.h"
#include "io/json.h"

namespace winnow {

// A value in a YAML config, which knows where it came from. Every accessor throws an InputError
// with that place if the value is not what it asks for.
class ConfigNode {
 public:
  // Reads the request's YAML and applies its overrides. Each is key.path=value, where the value is
  // YAML and a number in the path picks an item of a list.
  static ConfigNode Load(const RunRequest& request);

  // Returns where the value came from: "FILE:LINE: key.path", or "--set key.path".
  std::string place() const;
  // Returns false if the value is absent or null.
  explicit operator bool() const { return node_.IsDefined() && !node_.IsNull(); }
  bool IsMap() const { return *this && node_.IsMap(); }

  // Throws an InputError if the map has a key that is repeated or not in `known`, ignoring letter
  // case. An absent value counts as an empty map.
  void ExpectKeys(const std::vector<std::string>& known) const;
  // Returns the value under `key`, ignoring letter case. The result is absent if there is none.
  ConfigNode operator[](const std::string& key) const;
  // Returns the keys and values of a map whose keys the user chooses.
  std::vector<std::pair<std::string, ConfigNode>> Entries() const;
  // Returns a list's items. A single value counts as a list of one, and an absent one as empty.
  std::vector<ConfigNode> Items() const;

  // Returns a value of any kind as JSON. Quoted text stays a string, and so does text that is not
  // valid JSON, such as 007.
  Json Value() const;
  // Returns a single value as text. It must be present and not empty.
  std::string Text() const;
  // Returns the value as an absolute path. A relative path starts from the config's folder; one
  // from --set starts from the working directory if it does not exist in that folder.
  Path FilePath() const;
  // These give `fallback` for an absent value.
  std::string AnyText(const std::string& fallback) const;  // it may be empty
  int Count(int fallback) const;                           // 1 or more
  uint64_t Unsigned(uint64_t fallback) const;
  double Number(double fallback) const;
  bool Flag(bool fallback) const;

  // Throws an InputError whose message is place() followed by `parts`.
  template <typename... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    throw InputError(place(), ": ", parts...);
  }

 private:
  struct Origin {
    Path file;
    bool has_lines;                       // that the user wrote
    std::vector<std::string> overridden;  // key paths
  };

  ConfigNode(const YAML::Node& node, std::shared_ptr<const Origin> origin, std::string key_path,
             int line);
  ConfigNode Child(const YAML::Node& node, const std::string& key) const;
  bool IsOverridden() const;

  // Assigning to a YAML::Node changes the document, so this one is never assigned to.
  const YAML::Node node_;
  std::shared_ptr<const Origin> origin_;
  std::string key_path_;
  int line_;  // from 1; 0 if it is not known
};

}  // namespace winnow
