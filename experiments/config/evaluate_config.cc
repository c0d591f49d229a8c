#include "experiments/config/evaluate_config.h"

#include <set>

#include "experiments/config/config_values.h"
#include "experiments/config/tasks_config.h"
#include "io/units.h"
#include "text/benchmarks.h"
#include "text/choices.h"
#include "text/field_template.h"

namespace winnow {
namespace {

int SmallUnsigned(const ConfigNode& node, int fallback) {
  return static_cast<int>(std::min<uint64_t>(node.Unsigned(fallback), 1 << 30));
}

GenerationOptions ReadGeneration(const ConfigNode& node, GenerationOptions options) {
  options.max_new_tokens = node["max_new_tokens"].Count(options.max_new_tokens);
  Sampling& sampling = options.sampling;
  sampling.temperature = node["temperature"].Number(sampling.temperature);
  sampling.top_p = node["top_p"].Number(sampling.temperature > 0 ? sampling.top_p : 1);
  sampling.top_k = SmallUnsigned(node["top_k"], 0);
  AtPlace(node.place(), [&] { CheckSampling(sampling); });
  return options;
}

std::vector<ChoiceSpec> ReadChoices(const ConfigNode& node) {
  const std::vector<SourceSpec> sources =
      ReadSources(node, {}, {"template", "delimiter", "benchmark"});
  std::vector<ChoiceSpec> specs;
  for (const ConfigNode& item : node.Items()) {
    ChoiceSpec& spec = specs.emplace_back(ChoiceSpec{sources[specs.size()]});
    spec.field_template = item["template"].AnyText("");
    AtPlace(item["template"].place(), [&] { CheckFieldTemplate(spec.field_template); });
    spec.delimiter = item["delimiter"].AnyText(spec.delimiter);
    spec.benchmark = item["benchmark"].AnyText(spec.benchmark);
    if (spec.benchmark != kAnyBenchmark && spec.benchmark != kNoBenchmark) {
      AtPlace(item["benchmark"].place(), [&] { FindBenchmark(spec.benchmark); });
    }
  }
  return specs;
}

void ReadCompare(const ConfigNode& node, Experiment& experiment) {
  std::set<std::string> names = {kOriginal};
  for (const VariantSpec& variant : experiment.variants) {
    names.insert({variant.name, variant.contender});
  }
  for (const ConfigNode& item : node.Items()) {
    item.ExpectKeys({"name", "model", "plan", "generations", "ratio"});
    OutsideSpec& spec = experiment.compare.emplace_back(OutsideSpec{ReadName(item["name"])});
    if (!names.insert(spec.name).second) {
      item["name"].Fail("another variant is called '", spec.name, "'");
    }
    const std::vector<std::string> kinds = {"model", "plan", "generations"};
    if (std::count_if(kinds.begin(), kinds.end(), [&](auto& key) { return item[key]; }) != 1) {
      item.Fail("give one of 'model', 'plan' and 'generations'");
    }
    if (item["model"]) spec.model = ReadModel(item["model"]);
    if (item["plan"]) spec.plan = ExistingFile(item["plan"]);
    if (item["ratio"]) spec.ratio = ReadRatio(item["ratio"]);
    if (const ConfigNode generations = item["generations"]) {
      if (experiment.prompts.empty() && experiment.tasks.empty())
        generations.Fail("give the 'prompts' that these answer, or the 'tasks'");
      spec.generations = ReadData(generations);
    }
  }
}

// Each kind of limit is one value for all sources, or a map with a value for each source.
Limits ReadLimits(const ConfigNode& node) {
  node.ExpectKeys({kLimitKinds.begin(), kLimitKinds.end()});
  Limits limits;
  for (const LimitKind kind : {LimitKind::kKl, LimitKind::kAccuracyKept}) {
    const auto add = [&](const std::string& source, const ConfigNode& value) {
      const std::string text = value.Text();
      limits.push_back(AtPlace(value.place(), [&] { return ParseLimit(kind, source, text); }));
    };
    const ConfigNode given = node[kLimitKinds.at(static_cast<size_t>(kind))];
    if (given.IsMap()) {
      for (const auto& [source, value] : given.Entries()) add(source, value);
    } else if (given) {
      add("", given);
    }
  }
  return limits;
}

std::vector<DataSpec> ReadDepthFiles(const ConfigNode& node) {
  if (!node.IsMap()) return {ReadData(node)};
  const bool tables = node["questions"] || node["nodes"] || node["node_to_q"];
  if (tables == static_cast<bool>(node["path"])) {
    node.Fail("give either a 'path', or DepthQA's 'questions', 'nodes' and 'node_to_q'");
  }
  if (!tables) return {ReadDataOf(node)};
  for (const std::string& key : DataKeys()) {
    if (node[key])
      node[key].Fail("give this to each table, as in nodes: {path: ..., ", key, ": ...}");
  }
  return {ReadData(node["questions"]), ReadData(node["nodes"]), ReadData(node["node_to_q"])};
}

DepthSpec ReadDepth(const ConfigNode& node, const Experiment& experiment) {
  if (node.IsMap()) {
    node.ExpectKeys(DataKeys({"questions", "nodes", "node_to_q", "max_new_tokens", "temperature",
                              "top_p", "top_k", "min_k_share", "min_k_tokens", "given_question",
                              "split_by", "scores", "judge"}));
  }
  DepthSpec spec{ReadDepthFiles(node),
                 ReadGeneration(node, {.max_new_tokens = experiment.generation.max_new_tokens,
                                       .sampling = {.temperature = 1, .top_p = 0.9}})};
  if (node["template_args"])
    node["template_args"].Fail("the depth study takes those at the top of the config");
  if (const ConfigNode share = node["min_k_share"]) {
    const std::string text = share.Text();
    spec.min_k_share = AtPlace(share.place(), [&] { return ParseShare(text); });
  }
  spec.min_k_tokens = node["min_k_tokens"].Count(spec.min_k_tokens);
  spec.given_question = node["given_question"].Flag(spec.given_question);

  const std::vector<std::string> models = experiment.ModelNames();
  const auto in_run = [&](const std::string& name) {
    return std::count(models.begin(), models.end(), name) > 0;
  };
  if (const ConfigNode split_by = node["split_by"]) {
    spec.split_by = split_by.Text();
    if (!in_run(spec.split_by)) split_by.Fail(UnknownName("model", spec.split_by, models));
  }
  if (node["scores"]) spec.scores = ReadData(node["scores"]);
  spec.judge = spec.scores.empty() ? kOriginal : kNoJudge;
  if (const ConfigNode judge = node["judge"]) {
    spec.judge = judge.Text();
    if (spec.judge == kNoJudge) return spec;
    if (!spec.scores.empty()) judge.Fail("give either 'scores' or a 'judge'");
    if (in_run(spec.judge)) return spec;
    spec.judge = ReadModel(judge);
    if (Path(spec.judge).is_absolute() && !exists(Path(spec.judge))) {
      judge.Fail("there is no folder ", spec.judge, ", and in this run it is an ",
                 UnknownName("model", judge.Text(), models));
    }
  }
  return spec;
}

}  // namespace

void ReadEvaluate(const ConfigNode& node, Experiment& experiment) {
  node.ExpectKeys({"prompts", "text", "choices", "tasks", "scores", "limits", "depth",
                   "max_new_tokens", "temperature", "top_p", "top_k", "compare",
                   "subspace_layers"});
  experiment.prompts = ReadSources(node["prompts"], {}, {});
  experiment.text = ReadSources(node["text"], {}, {"max_length", "pack", "prompts"});
  experiment.choices = ReadChoices(node["choices"]);
  if (experiment.prompts.empty() && experiment.text.empty() && experiment.choices.empty() &&
      node["tasks"].Items().empty() && !node["depth"]) {
    node.Fail("give at least one of 'prompts', 'text', 'choices', 'tasks' and 'depth'");
  }
  experiment.generation = ReadGeneration(node, {});
  experiment.tasks = ReadTaskSpecs(node["tasks"], experiment.generation.max_new_tokens);
  for (const TaskSpec& spec : experiment.tasks) {
    const std::string& name = spec.source.name;
    if (std::ranges::count(experiment.prompts, name, &SourceSpec::name) > 0)
      node["tasks"].Fail("a source of prompts is called '", name, "' too; give one a 'name'");
  }
  experiment.scores = ReadSources(node["scores"], {}, {});
  for (const ConfigNode& item : node["scores"].Items()) {
    if (item["samples"]) item["samples"].Fail("all the scores of a file are used");
  }
  experiment.limits = ReadLimits(node["limits"]);
  experiment.limits_place = node["limits"].place();
  ReadCompare(node["compare"], experiment);
  if (node["depth"]) experiment.depth = ReadDepth(node["depth"], experiment);

  std::set<int> layers;
  for (const ConfigNode& item : node["subspace_layers"].Items()) {
    layers.insert(SmallUnsigned(item, 0));
  }
  experiment.subspace_layers.assign(layers.begin(), layers.end());
  experiment.subspace_place = node["subspace_layers"].place();
}

}  // namespace winnow
