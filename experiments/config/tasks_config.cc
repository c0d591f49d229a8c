#include "experiments/config/tasks_config.h"

#include "experiments/config/config_values.h"
#include "text/field_template.h"

namespace winnow {
namespace {

constexpr const char* kNoChecker = "none";

std::vector<ChosenChecker> ReadCheckers(const ConfigNode& node) {
  std::vector<ChosenChecker> checkers;
  for (const ConfigNode& item : node.Items()) {
    Json given = item.IsMap() ? Json::object() : Json(item.Text());
    if (given == kNoChecker) continue;
    if (item.IsMap()) {
      for (const auto& [key, value] : item.Entries()) given[key] = value.Text();
    }
    const ChosenChecker checker = AtPlace(item.place(), [&] { return MakeChecker(given); });
    if (std::ranges::count(checkers, checker.spec, &ChosenChecker::spec) > 0)
      item.Fail("'", checker.spec, "' is listed twice");
    checkers.push_back(checker);
  }
  return checkers;
}

TaskFormat ReadFormat(const ConfigNode& item) {
  TaskFormat format;
  format.field_template = item["template"].AnyText("");
  AtPlace(item["template"].place(), [&] { CheckFieldTemplate(format.field_template); });
  if (item["template"] && format.field_template.find("{{") == std::string::npos)
    item["template"].Fail("has no {{field}}, so every task would get the same prompt");
  if (item["chat"]) format.chat = item["chat"].Flag(false);
  format.shots = static_cast<int>(std::min<uint64_t>(item["shots"].Unsigned(0), 1 << 30));
  if (const ConfigNode examples = item["examples"]) {
    if (!item["shots"]) examples.Fail("say in 'shots' how many of them to use");
    format.examples = ReadData(examples);
  }
  return format;
}

}  // namespace

ChosenChecker MakeChecker(const Json& given) {
  const Registry<Checker>& registry = CheckerRegistry();
  if (given.is_string()) {
    const Registry<Checker>::Instance made = registry.Make(given);
    return {given, made.spec, made.object};
  }
  std::map<std::string, std::string> values = given;
  const std::string name = Get<std::string>(given, "name");
  values.erase("name");
  if (std::ranges::count(registry.names(), name) == 0)
    throw InputError(UnknownName("checker", name, registry.names()));
  const Options options(name, values, registry.OptionsOf(name));
  return {given, options.canonical(), registry.Construct(name, options)};
}

std::vector<TaskSpec> ReadTaskSpecs(const ConfigNode& node, int max_new_tokens) {
  const std::vector<SourceSpec> sources =
      ReadSources(node, {},
                  {"checker", "template", "chat", "shots", "examples", "stop", "keep_reasoning",
                   "max_new_tokens", "benchmark"});
  std::vector<TaskSpec> specs;
  for (const ConfigNode& item : node.Items()) {
    TaskSpec& spec = specs.emplace_back();
    spec.source = sources[specs.size() - 1];
    spec.format = ReadFormat(item);
    for (const ConfigNode& stop : item["stop"].Items()) spec.bounds.stop.push_back(stop.Text());
    spec.bounds.keep_reasoning = item["keep_reasoning"].Flag(false);
    spec.max_new_tokens = item["max_new_tokens"].Count(max_new_tokens);
    if (item["checker"]) spec.checkers = ReadCheckers(item["checker"]);
    spec.benchmark = item["benchmark"].AnyText(spec.benchmark);
    const std::vector<std::string> known = {kAnyBenchmark, kNoBenchmark, kGsm8k};
    if (std::ranges::count(known, spec.benchmark) == 0)
      item["benchmark"].Fail(UnknownName("benchmark", spec.benchmark, known));
  }
  return specs;
}

}  // namespace winnow
