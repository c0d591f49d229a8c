#include "experiments/config/config_node.h"

#include <cmath>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <yaml-cpp/depthguard.h>

#include "io/columns.h"
#include "io/utf8.h"
#include "text/data_files.h"

namespace winnow {
namespace {

constexpr int kDeepest = 64;
constexpr int kMostValues = 100'000;

// An alias counts each time that it is used, and one may hold itself.
void CheckExtent(const YAML::Node& node, int depth, int& values) {
  if (depth > kDeepest) throw InputError("is nested deeper than the limit of ", kDeepest);
  if (++values > kMostValues) throw InputError("has more values than the limit of ", kMostValues);
  for (const auto& item : node) CheckExtent(node.IsMap() ? item.second : item, depth + 1, values);
}

// What an editor does not show, and the parser's message does not name.
std::string UnseenCause(const std::string& text) {
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].find('\t') < lines[i].find_first_not_of(" \t")) {
      return absl::StrCat("; line ", i + 1, " is indented with a tab, and YAML takes only spaces");
    }
    if (absl::StrContains(lines[i], "\u00A0")) {
      return absl::StrCat("; line ", i + 1, " has a no-break space, which YAML takes for a letter");
    }
  }
  return "";
}

YAML::Node Parse(const std::string& text, const std::string& place) {
  int line = 0;
  for (const absl::string_view part : absl::StrSplit(text, '\n')) {
    AtPlace(absl::StrCat(place, ":", ++line), [&] { RequireUtf8({part.data(), part.size()}); });
  }
  try {
    const std::vector<YAML::Node> documents = YAML::LoadAll(text);
    if (documents.size() > 1 && !documents[1].IsNull()) {
      throw InputError(place, ":", documents[1].Mark().line + 1, ": a second YAML document starts");
    }
    if (documents.empty()) return {};
    int values = 0;
    AtPlace(place, [&] { CheckExtent(documents[0], 0, values); });
    return documents[0];
  } catch (const YAML::DeepRecursion&) {
    throw InputError(place, ": is nested deeper than the limit of ", kDeepest);
  } catch (const YAML::Exception& error) {
    throw InputError(place, ":", error.mark.line + 1, ": not valid YAML: ", error.msg,
                     UnseenCause(text));
  }
}

std::string ReadConfigFile(const Path& file) {
  return absl::StrReplaceAll(ReadAtMost(file, /*mebibytes=*/1), {{"\r\n", "\n"}, {"\r", "\n"}});
}

// The key as that map spells it.
std::string Spelling(const YAML::Node& map, const std::string& key) {
  if (!map.IsMap()) return key;
  for (const auto& entry : map) {
    if (absl::EqualsIgnoreCase(entry.first.Scalar(), key)) return entry.first.Scalar();
  }
  return key;
}

// Returns the key path from which the document is no longer the file's.
std::string Override(const YAML::Node& root, const std::string& assignment) {
  const std::string place = "--set " + assignment;
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos) throw InputError(place, ": expected key.path=value");
  const std::vector<std::string> keys = absl::StrSplit(assignment.substr(0, equals), '.');
  YAML::Node node = root;
  std::vector<std::string> in_file;
  bool created = false;
  for (const std::string& key : keys) {
    if (key.empty()) throw InputError(place, ": a key is empty");
    if (node.IsScalar())
      throw InputError(place, ": '", absl::StrJoin(in_file, "."), "' has no keys");
    size_t index = 0;
    if (node.IsSequence() && (!absl::SimpleAtoi(key, &index) || index >= node.size())) {
      throw InputError(place, ": '", absl::StrJoin(in_file, "."), "' is a list of ", node.size(),
                       ", with no item '", key, "'");
    }
    if (!created) in_file.push_back(key);
    node.reset(node.IsSequence() ? node[index] : node[Spelling(node, key)]);
    created = created || !node.IsDefined();
  }
  node = Parse(assignment.substr(equals + 1), place);
  return absl::AsciiStrToLower(absl::StrJoin(in_file, "."));
}

}  // namespace

ConfigNode::ConfigNode(const YAML::Node& node, std::shared_ptr<const Origin> origin,
                       std::string key_path, int line)
    : node_(node), origin_(std::move(origin)), key_path_(std::move(key_path)), line_(line) {}

ConfigNode ConfigNode::Load(const RunRequest& request) {
  const Path& file = request.config;
  const YAML::Node root = Parse(request.text ? *request.text : ReadConfigFile(file), file);
  if (!root.IsMap()) throw InputError(file, ": expected YAML keys, such as 'model: ...'");
  Origin origin{file, !request.text};
  for (const std::string& assignment : request.overrides) {
    origin.overridden.push_back(Override(root, assignment));
  }
  return {root, std::make_shared<Origin>(origin), "", 0};
}

bool ConfigNode::IsOverridden() const {
  return std::any_of(origin_->overridden.begin(), origin_->overridden.end(), [&](const auto& path) {
    return absl::StartsWithIgnoreCase(key_path_ + ".", path + ".");
  });
}

std::string ConfigNode::place() const {
  if (IsOverridden()) return "--set " + key_path_;
  return Concat(origin_->file, origin_->has_lines && line_ > 0 ? absl::StrCat(":", line_) : "",
                key_path_.empty() ? "" : ": ", key_path_);
}

ConfigNode ConfigNode::Child(const YAML::Node& node, const std::string& key) const {
  const int line = node.IsDefined() && !node.IsNull() ? node.Mark().line + 1 : line_;
  return {node, origin_, key_path_.empty() ? key : key_path_ + "." + key, line};
}

void ConfigNode::ExpectKeys(const std::vector<std::string>& known) const {
  if (!*this) return;
  if (!node_.IsMap()) Fail("expected keys (", absl::StrJoin(known, ", "), ")");
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const std::string key = absl::AsciiStrToLower(entry.first.Scalar());
    const ConfigNode at_key = Child(entry.first, key);
    if (std::count(known.begin(), known.end(), key) == 0) {
      at_key.Fail(UnknownName("key", key, known));
    }
    if (!seen.insert(key).second) at_key.Fail("this key is given twice");
  }
}

ConfigNode ConfigNode::operator[](const std::string& key) const {
  return Child(IsMap() ? node_[Spelling(node_, key)] : YAML::Node(), key);
}

std::vector<std::pair<std::string, ConfigNode>> ConfigNode::Entries() const {
  std::vector<std::pair<std::string, ConfigNode>> entries;
  if (!*this) return entries;
  if (!node_.IsMap()) Fail("expected a map, such as {name: value}");
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const std::string& key = entry.first.Scalar();
    if (!seen.insert(key).second) Child(entry.first, key).Fail("this key is given twice");
    entries.emplace_back(key, Child(entry.second, key));
  }
  return entries;
}

Json ConfigNode::Value() const {
  if (!*this) return {};
  if (node_.IsScalar()) return node_.Tag() == "?" ? ValueOfSetting(Text()) : Json(node_.Scalar());
  Json value = IsMap() ? Json::object() : Json::array();
  if (IsMap()) {
    for (const auto& [key, item] : Entries()) value[key] = item.Value();
  } else {
    for (const ConfigNode& item : Items()) value.push_back(item.Value());
  }
  return value;
}

std::vector<ConfigNode> ConfigNode::Items() const {
  if (!*this) return {};
  if (!node_.IsSequence()) return {*this};
  std::vector<ConfigNode> items;
  for (const YAML::Node& item : node_) items.push_back(Child(item, std::to_string(items.size())));
  return items;
}

std::string ConfigNode::Text() const {
  if (AnyText("").empty()) Fail(*this ? "the value is empty" : "a value is missing");
  return node_.Scalar();
}

std::string ConfigNode::AnyText(const std::string& fallback) const {
  if (!*this) return fallback;
  if (!node_.IsScalar()) Fail("expected one value, not a ", node_.IsMap() ? "map" : "list");
  return node_.Scalar();
}

Path ConfigNode::FilePath() const {
  const Path beside = origin_->file.parent_path() / Text();
  Path fixed = beside;  // its part before any pattern
  while (IsGlob(fixed) && !exists(fixed)) fixed = fixed.parent_path();
  const Path path = IsOverridden() && !exists(fixed) ? Path(Text()) : beside;
  return weakly_canonical(absolute(path).parent_path()) / path.filename();
}

int ConfigNode::Count(int fallback) const {
  int count = fallback;
  if (*this && (!absl::SimpleAtoi(Text(), &count) || count < 1)) {
    Fail("expected a whole number, 1 or more, not '", Text(), "'");
  }
  return count;
}

uint64_t ConfigNode::Unsigned(uint64_t fallback) const {
  uint64_t value = fallback;
  if (*this && !absl::SimpleAtoi(Text(), &value)) {
    Fail("expected a whole number, 0 or more, not '", Text(), "'");
  }
  return value;
}

double ConfigNode::Number(double fallback) const {
  double value = fallback;
  if (*this && (!absl::SimpleAtod(Text(), &value) || !std::isfinite(value))) {
    Fail("expected a number, not '", Text(), "'");
  }
  return value;
}

bool ConfigNode::Flag(bool fallback) const {
  if (!*this) return fallback;
  const Json value = ValueOfSetting(Text());
  if (!value.is_boolean()) Fail("expected true or false, not '", Text(), "'");
  return value;
}

}  // namespace winnow
