#include "io/dataset_card.h"

#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <yaml-cpp/yaml.h>

#include "io/error.h"
#include "io/front_matter.h"

namespace winnow {
namespace {

constexpr int kMostValues = 1'000'000;  // an alias counts each time that it is used

// Its errors are YAML::Exceptions, which carry a line.
class ConfigsReader {
 public:
  DatasetCard Read(const YAML::Node& configs) {
    DatasetCard card;
    if (!configs || configs.IsNull()) return card;
    if (!configs.IsSequence()) Fail(configs, "'configs' must be a list");
    for (const YAML::Node& config : configs) {
      if (config.IsScalar()) continue;  // old cards list bare names, which say nothing of files
      const std::string name = Text(Member(config, "config_name"));
      card.subsets[name] = ReadSubset(config);
      if (config["default"].as<bool>(false)) card.default_subset = name;
    }
    return card;
  }

 private:
  [[noreturn]] static void Fail(const YAML::Node& node, const std::string& cause) {
    throw YAML::Exception(node.Mark(), cause);
  }

  static YAML::Node Member(const YAML::Node& map, const char* key) {
    if (!map.IsMap() || !map[key] || map[key].IsNull())
      Fail(map, absl::StrCat("'", key, "' is missing"));
    return map[key];
  }

  std::string Text(const YAML::Node& node) {
    if (!node.IsScalar()) Fail(node, "expected a name or a path");
    if (++values_ > kMostValues) {
      Fail(node, absl::StrCat("'configs' has more values than the limit of ", kMostValues));
    }
    return node.Scalar();
  }

  // One, or a list.
  std::vector<std::string> Patterns(const YAML::Node& node) {
    if (!node.IsSequence()) return {Text(node)};
    std::vector<std::string> patterns;
    for (const YAML::Node& item : node) patterns.push_back(Text(item));
    return patterns;
  }

  CardSubset ReadSubset(const YAML::Node& config) {
    // These change no row. A table's separator is found from its header.
    static const std::set<std::string> kHarmless = {
        "config_name", "default", "description", "version", "features", "sep", "delimiter"};
    CardSubset subset;
    for (const auto& entry : config) {
      const std::string key = Text(entry.first);
      const YAML::Node& value = entry.second;
      if (value.IsNull() || kHarmless.contains(key)) continue;
      if (key == "data_dir") {
        subset.folder = Text(value);
      } else if (key != "data_files") {
        subset.reader_options.push_back(key);
      } else if (value.IsSequence() && value.size() > 0 && value[0].IsMap()) {
        for (const YAML::Node& item : value) {
          const std::string split = Text(Member(item, "split"));
          if (!subset.splits.emplace(split, Patterns(Member(item, "path"))).second) {
            Fail(item, absl::StrCat("the split '", split, "' is given twice"));
          }
        }
      } else {
        subset.splits["train"] = Patterns(value);
      }
    }
    return subset;
  }

  int values_ = 0;
};

}  // namespace

std::optional<DatasetCard> ReadDatasetCard(const Path& readme) {
  const std::optional<std::string> yaml = ReadFrontMatter(readme);
  if (!yaml) return std::nullopt;
  // A fault in a card that names no files is no reason to refuse the data.
  if (!absl::StrContains(*yaml, "configs")) return DatasetCard();
  try {
    const YAML::Node root = YAML::Load(*yaml);
    return root.IsMap() ? ConfigsReader().Read(root["configs"]) : DatasetCard();
  } catch (const YAML::Exception& error) {
    throw InputError(readme, ":", error.mark.line + 1,
                     ": cannot read the subsets from the YAML: ", error.msg);
  }
}

}  // namespace winnow
