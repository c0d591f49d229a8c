#include <absl/strings/str_cat.h>

#include "calibration/plugins.h"
#include "experiments/config/experiment.h"

namespace winnow {
namespace {

Json DataKeysToJson(const DataSpec& spec) {
  Json json = {{"path", spec.path}};
  if (!spec.subset.empty()) json["subset"] = spec.subset;
  if (!spec.split.empty()) json["split"] = spec.split;
  if (!spec.format.empty()) json["format"] = spec.format;
  if (!spec.fields.empty()) json["fields"] = spec.fields;
  if (spec.first > 0) json["first"] = spec.first;
  if (!spec.template_args.empty()) json["template_args"] = spec.template_args;
  return json;
}

// The path alone, where that says all.
Json DataToJson(const DataSpec& spec) {
  const Json json = DataKeysToJson(spec);
  return json.size() == 1 ? Json(spec.path) : json;
}

Json SourceToJson(const SourceSpec& spec) {
  Json json = DataKeysToJson(spec.data);
  json["name"] = spec.name;
  if (!spec.prompts.empty()) json["prompts"] = DataToJson(spec.prompts);
  if (spec.samples > 0) json["samples"] = spec.samples;
  if (spec.max_length > 0) json["max_length"] = spec.max_length;
  if (spec.pack) json["pack"] = true;
  if (spec.weight) json["weight"] = *spec.weight;
  return json;
}

Json SourcesToJson(const std::vector<SourceSpec>& specs) {
  Json json = Json::array();
  for (const SourceSpec& spec : specs) json.push_back(SourceToJson(spec));
  return json;
}

Json GenerationToJson(const GenerationOptions& options) {
  return {{"max_new_tokens", options.max_new_tokens},
          {"temperature", options.sampling.temperature},
          {"top_p", options.sampling.top_p},
          {"top_k", options.sampling.top_k}};
}

Json CompressToJson(const Experiment& experiment) {
  Json json = {{"methods", Json::array()},
               {"ratios", experiment.ratios},
               {"save", Json::array()},
               {"layout", experiment.layout == Layout::kCompact ? "compact" : "stock"}};
  if (!experiment.sizes.empty()) json["sizes"] = experiment.sizes;
  for (const Method& method : experiment.methods) json["methods"].push_back(method.spec);
  for (const VariantSpec& variant : experiment.variants) {
    if (variant.save) json["save"].push_back(variant.name);
  }
  return json;
}

Json DepthToJson(const DepthSpec& spec) {
  const std::vector<DataSpec>& files = spec.files;
  Json json = files.size() == 1 ? DataKeysToJson(files[0])
                                : Json({{"questions", DataToJson(files[0])},
                                        {"nodes", DataToJson(files[1])},
                                        {"node_to_q", DataToJson(files[2])}});
  json.update(GenerationToJson(spec.generation));
  json.update({{"min_k_share", spec.min_k_share},
               {"min_k_tokens", spec.min_k_tokens},
               {"given_question", spec.given_question},
               {"judge", spec.judge}});
  if (!spec.scores.empty()) json["scores"] = DataToJson(spec.scores);
  if (!spec.split_by.empty()) json["split_by"] = spec.split_by;
  return json;
}

Json TaskToJson(const TaskSpec& spec) {
  Json json = SourceToJson(spec.source);
  const TaskFormat& format = spec.format;
  if (spec.checkers) {
    json["checker"] = Json::array();
    for (const ChosenChecker& checker : *spec.checkers) json["checker"].push_back(checker.given);
  }
  if (!format.field_template.empty()) json["template"] = format.field_template;
  if (format.chat) json["chat"] = *format.chat;
  json["shots"] = format.shots;
  if (!format.examples.empty()) json["examples"] = DataToJson(format.examples);
  json.update({{"stop", spec.bounds.stop},
               {"keep_reasoning", spec.bounds.keep_reasoning},
               {"max_new_tokens", spec.max_new_tokens},
               {"benchmark", spec.benchmark}});
  return json;
}

Json EvaluateToJson(const Experiment& experiment) {
  Json json = Json::object();
  if (!experiment.prompts.empty()) json["prompts"] = SourcesToJson(experiment.prompts);
  json.update(GenerationToJson(experiment.generation));
  if (!experiment.text.empty()) json["text"] = SourcesToJson(experiment.text);
  for (const ChoiceSpec& spec : experiment.choices) {
    Json& item = json["choices"].emplace_back(SourceToJson(spec.source));
    item.update({{"template", spec.field_template}, {"delimiter", spec.delimiter}});
    if (spec.benchmark != kAnyBenchmark) item["benchmark"] = spec.benchmark;
  }
  for (const TaskSpec& spec : experiment.tasks) json["tasks"].push_back(TaskToJson(spec));
  if (!experiment.scores.empty()) json["scores"] = SourcesToJson(experiment.scores);
  for (const Limit& limit : experiment.limits) {
    Json& kind = json["limits"][kLimitKinds.at(static_cast<size_t>(limit.kind))];
    (limit.source.empty() ? kind : kind[limit.source]) = limit.value;
  }
  if (experiment.depth) json["depth"] = DepthToJson(*experiment.depth);
  for (const OutsideSpec& spec : experiment.compare) {
    Json& item = json["compare"].emplace_back(Json({{"name", spec.name}}));
    if (!spec.model.empty()) item["model"] = spec.model;
    if (!spec.plan.empty()) item["plan"] = spec.plan;
    if (!spec.generations.empty()) item["generations"] = DataToJson(spec.generations);
    if (spec.ratio) item["ratio"] = *spec.ratio;
  }
  if (!experiment.subspace_layers.empty()) json["subspace_layers"] = experiment.subspace_layers;
  return json;
}

// A JSON value is a YAML value, and prints its numbers exactly. Keys, and the maps of a list, get a
// line each.
std::string ToYaml(const Json& map, const std::string& indent) {
  std::string yaml;
  for (const auto& [key, value] : map.items()) {
    yaml += absl::StrCat(indent, key, ":");
    // These have keys that are the user's, and may need their quotes.
    if (value.is_object() && key != "template_args" && key != "fields" && key != "limits") {
      yaml += "\n" + ToYaml(value, indent + "  ");
    } else if (value.is_array() && !value.empty() && value[0].is_object()) {
      for (const Json& item : value) yaml += absl::StrCat("\n", indent, "  - ", DumpLine(item));
      yaml += "\n";
    } else {
      yaml += absl::StrCat(" ", DumpLine(value), "\n");
    }
  }
  return yaml;
}

}  // namespace

std::string ResolvedConfig(const Experiment& experiment) {
  Json json = {{"model", experiment.model}, {"seed", experiment.seed}};
  if (experiment.seeds != std::vector{experiment.seed}) json["seeds"] = experiment.seeds;
  json["date"] = experiment.date;
  if (!experiment.template_args.empty()) json["template_args"] = experiment.template_args;
  if (experiment.stop_at_end_of_turn) json["stop_at_end_of_turn"] = true;
  for (const Path& file : PluginFiles()) json["plugins"].push_back(file);
  if (!experiment.calibration.empty()) {
    json["calibration"]["data"] = SourcesToJson(experiment.calibration);
  }
  if (!experiment.variants.empty()) json["compress"] = CompressToJson(experiment);
  json["evaluate"] = EvaluateToJson(experiment);
  return ToYaml(json, "");
}

}  // namespace winnow
