#include "experiments/experiment.h"

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include "experiments/config_node.h"
#include "io/hub_repository.h"
#include "io/units.h"

namespace winnow {
namespace {

// Names become file names.
std::string SafeName(std::string name) {
  for (char& letter : name) {
    if (!absl::ascii_isalnum(letter) && letter != '-' && letter != '.' && letter != '=')
      letter = '_';
  }
  if (name.starts_with('.')) name[0] = '_';
  return name.substr(0, 200);
}

std::string ReadName(const ConfigNode& node) {
  std::string name = node.Text();
  if (name != SafeName(name)) {
    node.Fail("'", name, "' will be a file's name, so use letters, digits, '-', '_' and '.'");
  }
  return name;
}

// A folder if there is one, or if the text could not be a hub name.
std::string ReadModel(const ConfigNode& node) {
  const Path folder = node.FilePath();
  return !exists(folder) && ParseHubName(node.Text()) ? node.Text() : folder.string();
}

Path ExistingFile(const ConfigNode& node) {
  Path path = node.FilePath();
  if (!exists(path)) node.Fail("there is no file ", path);
  return path;
}

// A path alone, or a map. What the map leaves out is taken from `spec`.
SourceSpec ReadSource(const ConfigNode& node, SourceSpec spec, bool weighted) {
  std::vector<std::string> keys = {"path", "name", "samples", "max_length", "pack", "prompts"};
  if (weighted) keys.emplace_back("weight");
  if (node.IsMap()) node.ExpectKeys(keys);
  const ConfigNode path = node.IsMap() ? node["path"] : node;
  spec.path = path.Text() == kSelf ? kSelf : ExistingFile(path).string();
  spec.name = node["name"] ? ReadName(node["name"]) : SafeName(Path(spec.path).stem());
  spec.samples = node["samples"].Count(spec.samples);
  spec.max_length = node["max_length"].Count(spec.max_length);
  spec.pack = node["pack"].Flag(spec.pack);
  if (const ConfigNode prompts = node["prompts"]) {
    if (spec.path != kSelf) prompts.Fail("only 'path: self' takes prompts");
    spec.prompts = ExistingFile(prompts);
  }
  if (const ConfigNode weight = node["weight"]) {
    spec.weight = weight.Number(1);
    if (*spec.weight <= 0) weight.Fail("a weight must be above 0, not ", weight.Text());
  }
  return spec;
}

void ReadCalibration(const ConfigNode& node, Experiment& experiment) {
  node.ExpectKeys({"data", "samples", "max_length", "pack"});
  const SourceSpec defaults{.samples = node["samples"].Count(0),
                            .max_length = node["max_length"].Count(0),
                            .pack = node["pack"].Flag(false)};
  std::set<std::string> names;
  for (const ConfigNode& item : node["data"].Items()) {
    experiment.calibration.push_back(ReadSource(item, defaults, /*weighted=*/true));
    if (const std::string& name = experiment.calibration.back().name; !names.insert(name).second) {
      item.Fail("two sources are called '", name, "'; give this one a 'name'");
    }
  }
}

// An item is "all", a variant's name, or a method with or without its options.
void ReadSave(const ConfigNode& node, std::vector<VariantSpec>& variants) {
  for (const ConfigNode& item : node.Items()) {
    const std::string text = item.Text();
    std::vector<std::string> known = {"all"};
    bool found = false;
    for (VariantSpec& variant : variants) {
      known.push_back(variant.name);
      const bool same_method = NameOf(text) == NameOf(variant.method.spec) &&
                               (text == NameOf(text) || AtPlace(item.place(), [&] {
                                  return StrategyRegistry().Make(text).spec == variant.method.spec;
                                }));
      if (text == "all" || text == variant.name || same_method) found = variant.save = true;
    }
    if (!found) item.Fail(UnknownName("method or variant of this run", text, known));
  }
}

void ReadCompress(const ConfigNode& node, Experiment& experiment) {
  node.ExpectKeys({"methods", "ratios", "save", "layout"});
  if (!node) return;
  for (const char* key : {"methods", "ratios"}) {
    if (node[key].Items().empty()) node[key].Fail("give at least one");
  }
  for (const ConfigNode& item : node["methods"].Items()) {
    const std::string spec = item.Text();
    const Method method = AtPlace(item.place(), [&] { return StrategyRegistry().Make(spec); });
    for (const Method& earlier : experiment.methods) {
      if (earlier.spec == method.spec) item.Fail("'", method.spec, "' is listed twice");
    }
    experiment.methods.push_back(method);
  }
  std::set<std::string> percents;
  for (const ConfigNode& item : node["ratios"].Items()) {
    const std::string text = item.Text();
    const double ratio = AtPlace(item.place(), [&] { return ParseRatio(text); });
    const std::string percent = absl::StrFormat("%g", 100 * ratio);
    if (!percents.insert(percent).second) item.Fail("the ratio ", text, " is listed twice");
    experiment.ratios.push_back(ratio);
    for (const Method& method : experiment.methods) {
      experiment.variants.push_back(
          {SafeName(method.spec) + "-" + percent, method, ratio, item.place()});
    }
  }
  ReadSave(node["save"], experiment.variants);
  if (const ConfigNode layout = node["layout"]; layout && layout.Text() != "stock") {
    if (layout.Text() != "compact") {
      layout.Fail(UnknownName("layout", layout.Text(), {"stock", "compact"}));
    }
    experiment.layout = Layout::kCompact;
  }
}

void ReadEvaluate(const ConfigNode& node, Experiment& experiment) {
  node.ExpectKeys(
      {"prompts", "text", "max_new_tokens", "temperature", "top_p", "top_k", "compare"});
  if (!node["prompts"] && !node["text"]) node.Fail("give 'prompts', 'text' or both");
  if (node["prompts"]) experiment.prompts = ExistingFile(node["prompts"]);
  if (node["text"]) experiment.text = ReadSource(node["text"], {}, /*weighted=*/false);

  GenerationOptions& generation = experiment.generation;
  generation.max_new_tokens = node["max_new_tokens"].Count(generation.max_new_tokens);
  generation.sampling = {node["temperature"].Number(0), node["top_p"].Number(1),
                         static_cast<int>(std::min<uint64_t>(node["top_k"].Unsigned(0), 1 << 30))};
  AtPlace(node.place(), [&] { CheckSampling(generation.sampling); });

  std::set<std::string> names = {kOriginal};
  for (const VariantSpec& variant : experiment.variants) names.insert(variant.name);
  for (const ConfigNode& item : node["compare"].Items()) {
    item.ExpectKeys({"name", "model"});
    experiment.compare.push_back({ReadName(item["name"]), ReadModel(item["model"])});
    if (!names.insert(experiment.compare.back().name).second) {
      item["name"].Fail("another variant is called '", item["name"].Text(), "'");
    }
  }
}

Json SourceToJson(const SourceSpec& spec) {
  Json json = {{"path", spec.path}, {"name", spec.name}, {"pack", spec.pack}};
  if (!spec.prompts.empty()) json["prompts"] = spec.prompts;
  if (spec.samples > 0) json["samples"] = spec.samples;
  if (spec.max_length > 0) json["max_length"] = spec.max_length;
  if (spec.weight) json["weight"] = *spec.weight;
  return json;
}

}  // namespace

Experiment ReadExperiment(const Path& file, const std::vector<std::string>& overrides) {
  const ConfigNode root = ConfigNode::Load(file, overrides);
  root.ExpectKeys({"model", "seed", "date", "calibration", "compress", "evaluate"});
  Experiment experiment{.model = ReadModel(root["model"]),

                        .seed = root["seed"].Unsigned(0)};
  if (const ConfigNode date = root["date"]) {
    experiment.date = date.Text();
    AtPlace(date.place(), [&] { CheckDate(experiment.date); });
  }
  ReadCalibration(root["calibration"], experiment);
  ReadCompress(root["compress"], experiment);
  ReadEvaluate(root["evaluate"], experiment);
  if (experiment.calibration.empty() && !StatisticsFor(experiment.methods).empty()) {
    root["calibration"]["data"].Fail("the methods need calibration data: files, or 'self'");
  }
  return experiment;
}

std::string ResolvedConfig(const Experiment& experiment) {
  // A JSON value is a YAML value, and prints its numbers exactly.
  std::string yaml;
  const auto add = [&yaml](const std::string& key, const Json& value) {
    yaml += Concat(key, ": ", DumpLine(value), "\n");
  };
  add("model", experiment.model);
  add("seed", experiment.seed);
  add("date", experiment.date);
  if (!experiment.calibration.empty()) yaml += "calibration:\n  data:\n";
  for (const SourceSpec& source : experiment.calibration) {
    yaml += "    - " + DumpLine(SourceToJson(source)) + "\n";
  }
  if (!experiment.variants.empty()) {
    Json methods = Json::array();
    Json saved = Json::array();
    for (const Method& method : experiment.methods) methods.push_back(method.spec);
    for (const VariantSpec& variant : experiment.variants) {
      if (variant.save) saved.push_back(variant.name);
    }
    yaml += "compress:\n";
    add("  methods", methods);
    add("  ratios", experiment.ratios);
    add("  save", saved);
    add("  layout", experiment.layout == Layout::kCompact ? "compact" : "stock");
  }
  yaml += "evaluate:\n";
  if (!experiment.prompts.empty()) add("  prompts", experiment.prompts);
  if (experiment.text) add("  text", SourceToJson(*experiment.text));
  add("  max_new_tokens", experiment.generation.max_new_tokens);
  add("  temperature", experiment.generation.sampling.temperature);
  add("  top_p", experiment.generation.sampling.top_p);
  add("  top_k", experiment.generation.sampling.top_k);
  if (!experiment.compare.empty()) yaml += "  compare:\n";
  for (const OutsideSpec& outside : experiment.compare) {
    yaml += "    - " + DumpLine({{"name", outside.name}, {"model", outside.model}}) + "\n";
  }
  return yaml;
}

}  // namespace winnow
