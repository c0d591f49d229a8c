#include "experiments/config/config_values.h"

#include <set>

#include "hub/repository.h"
#include "io/file_name.h"
#include "io/units.h"
#include "io/utf8.h"
#include "report/plot/escape.h"
#include "text/data_files.h"

namespace winnow {
namespace {

// The file of "winnow:NAME".
Path BundledPath(const ConfigNode& node) {
  std::vector<std::string> known;
  for (const Path& file : std::filesystem::directory_iterator(BundledData()))
    known.push_back(file.stem());
  std::ranges::sort(known);
  const std::string name = node.Text().substr(kBundled.size());
  if (std::ranges::count(known, name) == 0) node.Fail(UnknownName("data of winnow's", name, known));
  return BundledData() / (name + ".jsonl");
}

std::string DataPath(const ConfigNode& node) {
  if (node.Text().starts_with(kBundled)) return BundledPath(node);
  const Path path = node.FilePath();
  if (exists(path) || IsGlob(node.Text())) return path;
  return MayBeHubData(node.Text()) ? node.Text() : ExistingFile(node).string();
}

SourceSpec ReadSource(const ConfigNode& node, SourceSpec spec, std::vector<std::string> keys) {
  const bool may_sample = std::count(keys.begin(), keys.end(), "prompts") > 0;
  keys.insert(keys.begin(), {"name", "samples"});
  if (node.IsMap()) node.ExpectKeys(DataKeys(keys));
  const ConfigNode path = node.IsMap() ? node["path"] : node;
  const bool is_self = may_sample && IsSelf(path.Text());
  for (const std::string& key : DataKeys()) {
    if (is_self && key != "path" && node[key]) {
      node[key].Fail("'self' reads no rows; for its prompts, write prompts: {path: ..., ", key,
                     ": ...}");
    }
  }
  if (is_self) {
    AtPlace(path.place(), [&] { SetToSelf(path.Text(), spec); });
  } else {
    spec.data = ReadDataOf(node);
    spec.name = NameFor(NameOfData(spec.data));
  }
  if (node["name"]) spec.name = ReadName(node["name"]);
  spec.samples = node["samples"].Count(spec.samples);
  spec.max_length = node["max_length"].Count(spec.max_length);
  spec.pack = node["pack"].Flag(spec.pack);
  if (const ConfigNode prompts = node["prompts"]) {
    if (!is_self || path.Text() != kSelf) prompts.Fail("only 'path: self' takes prompts");
    spec.prompts = ReadData(prompts);
  }
  if (const ConfigNode weight = node["weight"]) {
    spec.weight = weight.Number(1);
    if (*spec.weight <= 0) weight.Fail("a weight must be above 0, not ", weight.Text());
  }
  return spec;
}

}  // namespace

std::string NameFor(const std::string& text) {
  constexpr size_t kLongest = 160;  // bytes
  const std::string name = SafeName(PrintableText(SafeName(text))).substr(0, kLongest);
  return name.substr(0, Utf8Prefix(name));
}

std::string ReadName(const ConfigNode& node) {
  std::string name = node.Text();
  if (!IsPrintableName(name)) node.Fail("'", PrintableText(name), "' has a control character");
  return name;
}

std::string ReadModel(const ConfigNode& node) {
  const Path folder = node.FilePath();
  return !exists(folder) && ParseHubName(node.Text()) ? node.Text() : folder.string();
}

Path ExistingFile(const ConfigNode& node) {
  Path path = node.FilePath();
  if (!exists(path)) node.Fail("there is no file ", path);
  return path;
}

std::vector<std::string> DataKeys(const std::vector<std::string>& further) {
  std::vector<std::string> keys = {"path",   "subset", "split",        "format",
                                   "fields", "first",  "template_args"};
  keys.insert(keys.end(), further.begin(), further.end());
  return keys;
}

DataSpec ReadDataOf(const ConfigNode& node) {
  DataSpec spec{.path = DataPath(node.IsMap() ? node["path"] : node),
                .subset = node["subset"].AnyText(""),
                .split = node["split"].AnyText(""),
                .format = node["format"].AnyText(""),
                .first = node["first"].Count(0),
                .template_args = ReadTemplateArgs(node["template_args"])};
  if (node["format"]) AtPlace(node["format"].place(), [&] { ParseDataFormat(spec.format); });
  for (const auto& [field, column] : node["fields"].Entries()) spec.fields[field] = column.Text();
  return spec;
}

DataSpec ReadData(const ConfigNode& node) {
  if (node.IsMap()) node.ExpectKeys(DataKeys());
  return ReadDataOf(node);
}

Json ReadTemplateArgs(const ConfigNode& node) {
  Json arguments = Json::object();
  for (const auto& [name, value] : node.Entries()) arguments[name] = value.Value();
  return arguments;
}

double ReadRatio(const ConfigNode& node) {
  const std::string text = node.Text();
  return AtPlace(node.place(), [&] { return ParseRatio(text); });
}

std::vector<SourceSpec> ReadSources(const ConfigNode& node, const SourceSpec& defaults,
                                    const std::vector<std::string>& further_keys) {
  std::vector<SourceSpec> sources;
  std::set<std::string> names;
  for (const ConfigNode& item : node.Items()) {
    const std::string& name = sources.emplace_back(ReadSource(item, defaults, further_keys)).name;
    if (!names.insert(name).second) {
      item.Fail("two sources are called '", name, "'; give this one a 'name'");
    }
  }
  return sources;
}

}  // namespace winnow
