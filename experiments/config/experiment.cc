#include "experiments/config/experiment.h"

#include <set>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "experiments/config/config_values.h"
#include "experiments/config/evaluate_config.h"
#include "io/units.h"
#include "strategy/load_plugin.h"

namespace winnow {
namespace {

void ReadSeeds(const ConfigNode& root, Experiment& experiment) {
  for (const ConfigNode& item : root["seeds"].Items()) {
    const uint64_t seed = item.Unsigned(0);
    if (std::count(experiment.seeds.begin(), experiment.seeds.end(), seed) > 0) {
      item.Fail("the seed ", seed, " is listed twice");
    }
    experiment.seeds.push_back(seed);
  }
  experiment.seed = root["seed"].Unsigned(experiment.seeds.empty() ? 0 : experiment.seeds[0]);
  if (experiment.seeds.empty()) experiment.seeds = {experiment.seed};
}

std::vector<SourceSpec> ReadCalibration(const ConfigNode& node) {
  node.ExpectKeys({"data", "samples", "max_length", "pack"});
  // Not in braces: GCC 12 destroys an omitted member twice if a later one throws.
  SourceSpec defaults;
  defaults.samples = node["samples"].Count(0);
  defaults.max_length = node["max_length"].Count(0);
  defaults.pack = node["pack"].Flag(false);
  return ReadSources(node["data"], defaults, {"max_length", "pack", "prompts", "weight"});
}

bool IsOfRepairThatIsOff(const std::string& option, const std::string& spec) {
  return std::ranges::any_of(RepairRegistry().names(), [&](const std::string& repair) {
    return option.starts_with(repair + "_") && spec.find(repair + "=false") != spec.npos;
  });
}

// NAME[:key=value,...]; or a map of the name and of options, which stands for every combination of
// their values.
std::vector<std::string> ReadGrid(const ConfigNode& node) {
  if (!node.IsMap()) return {node.Text()};
  std::vector<std::string> specs = {node["name"].Text()};
  AtPlace(node["name"].place(), [&] { MakeMethod(specs[0]); });
  std::vector<std::string> keys = {"name"};
  for (const OptionSpec& option : StrategyRegistry().OptionsOf(NameOf(specs[0]))) {
    keys.push_back(option.name);
    const ConfigNode values = node[option.name];
    if (!values) continue;
    if (values.Items().empty()) values.Fail("give at least one");
    for (const std::string& spec : std::exchange(specs, {})) {
      if (IsOfRepairThatIsOff(option.name, spec)) {
        specs.push_back(spec);  // a plain twin
        continue;
      }
      for (const ConfigNode& value : values.Items()) {
        specs.push_back(WithOption(spec, absl::StrCat(option.name, "=", value.Text())));
      }
    }
  }
  node.ExpectKeys(keys);
  return specs;
}

// An item is "all", a variant's name with or without its seed, or a method with or without its
// options.
void ReadSave(const ConfigNode& node, std::vector<VariantSpec>& variants) {
  for (const ConfigNode& item : node.Items()) {
    const std::string text = item.Text();
    std::vector<std::string> known = {"all"};
    bool found = false;
    for (VariantSpec& variant : variants) {
      known.push_back(variant.name);
      const bool same_method = NameOf(text) == NameOf(variant.method.spec) &&
                               (text == NameOf(text) || AtPlace(item.place(), [&] {
                                  return MakeMethod(text).spec == variant.method.spec;
                                }));
      if (text == "all" || text == variant.name || text == variant.contender || same_method) {
        found = variant.save = true;
      }
    }
    if (!found) item.Fail(UnknownName("method or variant of this run", text, known));
  }
}

// "reap-refit" for "reap:refit=true".
std::string VariantName(const Method& method) {
  std::vector<std::string> switches = RepairRegistry().names();
  switches.emplace_back("protect");
  std::string name = method.spec;
  for (const std::string& on : switches)
    absl::StrReplaceAll({{":" + on + "=true", "-" + on}, {"," + on + "=true", "-" + on}}, &name);
  return NameFor(name);
}

void AddVariants(const Method& method, const SizeGoal& goal, const std::string& suffix,
                 const ConfigNode& place, Experiment& experiment) {
  const std::string name = VariantName(method) + suffix;
  for (const uint64_t seed : experiment.seeds) {
    experiment.variants.push_back(
        {experiment.seeds.size() > 1 ? absl::StrCat(name, "-seed", seed) : name, name, method, goal,
         seed, place.place()});
  }
}

// A method that fixes its shape is run once, and any other at each ratio and size.
void ReadGoals(const ConfigNode& node, Experiment& experiment) {
  const bool needed = !std::ranges::all_of(experiment.methods, FixesShape);
  if (needed && node["ratios"].Items().empty() && node["sizes"].Items().empty())
    node["ratios"].Fail("give at least one, or 'sizes'");
  const auto add = [&](const SizeGoal& goal, const std::string& label, const ConfigNode& item) {
    if (!needed) item.Fail("has no use, since every method fixes its 'experts' and 'width'");
    for (const Method& method : experiment.methods) {
      if (!FixesShape(method)) AddVariants(method, goal, "-" + label, item, experiment);
    }
  };
  std::set<std::string> percents;
  for (const ConfigNode& item : node["ratios"].Items()) {
    const double ratio = ReadRatio(item);
    const std::string percent = absl::StrFormat("%g", 100 * ratio);
    if (!percents.insert(percent).second) item.Fail("the ratio ", item.Text(), " is listed twice");
    experiment.ratios.push_back(ratio);
    add({.ratio = ratio}, percent, item);
  }
  std::set<int64_t> sizes;
  for (const ConfigNode& item : node["sizes"].Items()) {
    const std::string text = item.Text();
    const int64_t bytes = AtPlace(item.place(), [&] { return ParseBytes(text); });
    if (!sizes.insert(bytes).second) item.Fail("the size ", text, " is listed twice");
    experiment.sizes.push_back(text);
    add({.bytes = bytes}, absl::StrReplaceAll(text, {{" ", ""}}), item);
  }
  for (const Method& method : experiment.methods) {
    if (FixesShape(method)) AddVariants(method, {}, "", node["methods"], experiment);
  }
}

void ReadCompress(const ConfigNode& node, Experiment& experiment) {
  node.ExpectKeys({"methods", "ratios", "sizes", "save", "layout"});
  if (!node) return;
  if (node["methods"].Items().empty()) node["methods"].Fail("give at least one");
  for (const ConfigNode& item : node["methods"].Items()) {
    for (const std::string& spec : ReadGrid(item)) {
      const Method method = AtPlace(item.place(), [&] { return MakeMethod(spec); });
      for (const Method& earlier : experiment.methods) {
        if (VariantName(earlier) == VariantName(method)) {
          item.Fail("'", method.spec, "' is listed twice");
        }
      }
      experiment.methods.push_back(method);
    }
  }
  ReadGoals(node, experiment);
  ReadSave(node["save"], experiment.variants);
  if (const ConfigNode layout = node["layout"]; layout && layout.Text() != "stock") {
    if (layout.Text() != "compact") {
      layout.Fail(UnknownName("layout", layout.Text(), {"stock", "compact"}));
    }
    experiment.layout = Layout::kCompact;
  }
}

}  // namespace

std::string DefaultsToShow(const Method& method, const std::vector<Method>& all) {
  std::vector<std::string> shown;
  for (const OptionSpec& option : StrategyRegistry().OptionsOf(NameOf(method.spec))) {
    const std::string& value = method.options.Text(option.name);
    const auto differs = [&](const Method& other) {
      return NameOf(other.spec) == NameOf(method.spec) && other.options.Text(option.name) != value;
    };
    const auto owns_and_is_off = [&](const std::string& repair) {
      return option.name.starts_with(repair + "_") && !method.options.IsOn(repair);
    };
    if (value == option.default_value && value != "false" && std::ranges::any_of(all, differs) &&
        std::ranges::none_of(RepairRegistry().names(), owns_and_is_off)) {
      shown.push_back(option.name + "=" + value);
    }
  }
  return absl::StrJoin(shown, ",");
}

bool Experiment::NeedsData() const {
  return !StatisticsFor(methods).empty() || std::any_of(methods.begin(), methods.end(), ReadsData);
}

std::vector<std::string> Experiment::ModelNames() const {
  std::vector<std::string> names = {kOriginal};
  for (const VariantSpec& variant : variants) names.push_back(variant.name);
  for (const OutsideSpec& outside : compare) {
    if (outside.generations.empty()) names.push_back(outside.name);
  }
  return names;
}

Experiment ReadExperiment(const RunRequest& request, std::optional<uint64_t> seed) {
  const ConfigNode root = ConfigNode::Load(request);
  root.ExpectKeys({"model", "plugins", "seed", "seeds", "date", "template_args",
                   "stop_at_end_of_turn", "calibration", "compress", "evaluate"});
  for (const ConfigNode& item : root["plugins"].Items()) {
    const Path plugin = ExistingFile(item);
    AtPlace(item.place(), [&] { LoadPlugin(plugin); });
  }
  Experiment experiment{.model = ReadModel(root["model"])};
  ReadSeeds(root, experiment);
  if (seed) experiment.seeds = {experiment.seed = *seed};
  if (const ConfigNode date = root["date"]) {
    experiment.date = date.Text();
    AtPlace(date.place(), [&] { CheckDate(experiment.date); });
  }
  experiment.template_args = ReadTemplateArgs(root["template_args"]);
  experiment.stop_at_end_of_turn = root["stop_at_end_of_turn"].Flag(false);
  experiment.calibration = ReadCalibration(root["calibration"]);
  ReadCompress(root["compress"], experiment);
  ReadEvaluate(root["evaluate"], experiment);
  if (experiment.calibration.empty() && experiment.NeedsData()) {
    root["calibration"]["data"].Fail("the methods need calibration data: files, or 'self'");
  }
  return experiment;
}

}  // namespace winnow
