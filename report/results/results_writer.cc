#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "io/atomic_output.h"
#include "io/json.h"
#include "report/analysis/shipping.h"
#include "report/analysis/verdict.h"
#include "report/report.h"

namespace winnow {
namespace {

Json ToJson(const std::optional<Estimate>& estimate) {
  Json json;
  const bool bounded = estimate && estimate->interval;
  json["value"] = estimate ? Json(estimate->value) : Json();
  json["low"] = bounded ? Json(estimate->interval->low) : Json();
  json["high"] = bounded ? Json(estimate->interval->high) : Json();
  return json;
}

template <typename Range, typename Write>
Json List(const Range& items, Write write) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

template <typename Key, typename Value, typename Write>
Json Object(const std::map<Key, Value>& entries, Write write) {
  Json object = Json::object();
  for (const auto& [key, value] : entries) object[absl::StrCat(key)] = write(value);
  return object;
}

constexpr auto kAsIs = [](const auto& value) { return Json(value); };

Json MetricJson(const RegisteredMetric& metric) {
  const MetricStyle& style = metric.style;
  Json json = {
      {"name", metric.name},      {"summary", metric.summary},
      {"heading", style.heading}, {"kind", kMetricKinds.at(static_cast<size_t>(style.kind))},
      {"field", style.field},     {"fault", nullptr}};
  if (const std::optional<MetricFault>& fault = style.fault)
    json["fault"] = {
        {"margin", fault->margin}, {"verb", fault->verb}, {"adjective", fault->adjective}};
  return json;
}

Json CompletionJson(const Results& results, const CompletionResult& completion) {
  Json json;
  json["text"] = completion.text;
  json["tokens"] = completion.tokens;
  json["stopped"] = completion.stopped;
  json["empty"] = completion.empty;
  for (const RegisteredMetric& metric : results.answer_metrics)
    json[metric.style.field] = ValueOf(metric, completion);
  json["cross_perplexity"] = OrNull(completion.cross_perplexity);
  json["cross_perplexity_no_prompt"] = OrNull(completion.cross_perplexity_no_prompt);
  json["diversity"] = List(completion.diversity, OrNull<double>);
  return json;
}

Json PromptJson(const Results& results, const PromptResult& result) {
  Json json;
  json["completions"] =
      List(result.completions, std::bind_front(CompletionJson, std::cref(results)));
  json["positions"] = List(result.positions, [](const PositionResult& position) {
    return Json{{"prompts", position.prompts}, {"jsd", ToJson(position.jsd)}};
  });
  return json;
}

Json TextJson(const TextResult& result) {
  Json json;
  json["rows"] = List(result.rows, [](const TextRow& row) {
    return Json{{"tokens", row.tokens},
                {"nll", row.nll},
                {"kl", row.kl},
                {"jsd", row.jsd},
                {"top1", row.top1}};
  });
  json["kl_tail"] = List(result.kl_tail, ToJson);
  return json;
}

Json ChoicesJson(const std::vector<ChoiceResult>& items) {
  return List(items, [](const ChoiceResult& item) {
    Json json = {{"correct", item.correct}, {"correct_normalized", item.correct_normalized}};
    if (item.right_probability) json["right_probability"] = *item.right_probability;
    return json;
  });
}

Json TasksJson(const std::vector<TaskResult>& items) {
  return List(items, [](const TaskResult& item) {
    Json json = {{"score", item.score}};
    if (!item.tokens) return json;
    json.update({{"found", item.found},
                 {"text", item.text},
                 {"tokens", *item.tokens},
                 {"stopped", OrNull(item.stopped)}});
    return json;
  });
}

Json PointsJson(const std::vector<ExpertPoint>& points) {
  return List(points, [](const ExpertPoint& point) {
    return Json{{"expert", point.expert}, {"x", point.x}, {"y", point.y}};
  });
}

// What a variant and a contender have in common.
Json FiguresJson(const Results& results, const VariantFigures& measured) {
  const VariantResult& variant = measured.first();
  Json json;
  json["name"] = measured.name;
  json["kind"] = kVariantKinds.at(static_cast<size_t>(variant.kind));
  json["method"] = variant.method.empty() ? Json() : Json(variant.method);
  json["ratio"] = OrNull(variant.ratio);
  if (variant.removed) json["removed"] = *variant.removed;
  if (!variant.defaults.empty()) json["defaults"] = variant.defaults;
  json["bytes"] = OrNull(variant.bytes);
  json["remarks"] = variant.remarks;
  json["stock_bytes"] = OrNull(variant.stock_bytes);
  if (variant.active_parameters) json["active_parameters"] = *variant.active_parameters;
  json["degenerate"] = measured.degenerate();
  json["faults"] = measured.faults;
  Json& metrics = json["metrics"] = Json::object();
  for (const SourceResult* source : SourcesByWeight(results)) {
    if (!measured.MeasuredOn(*source)) continue;
    for (const Metric& metric : MetricsOf(*source, results))
      metrics[source->name][std::string(metric.key)] = ToJson(measured.Get(metric, source->name));
  }
  return json;
}

Json VariantJson(const Results& results, const VariantFigures& measured) {
  const VariantResult& variant = measured.first();
  Json json = FiguresJson(results, measured);
  json["seed"] = OrNull(variant.seed);
  json["contender"] = variant.contender;
  json["prompts"] = Object(variant.prompts, std::bind_front(PromptJson, std::cref(results)));
  json["text"] = Object(variant.text, TextJson);
  json["choices"] = Object(variant.choices, ChoicesJson);
  if (!variant.tasks.empty()) json["tasks"] = Object(variant.tasks, TasksJson);
  json["depth"] = List(variant.depth, [](const DepthAnswer& answer) {
    return Json{{"min_k", OrNull(answer.min_k)}, {"score", OrNull(answer.score)}};
  });
  json["groups"] = Object(variant.groups, kAsIs);
  json["subspace"] = Object(variant.subspace, PointsJson);
  return json;
}

Json ContenderJson(const Results& results, const VariantFigures& contender) {
  Json json = FiguresJson(results, contender);
  json["variants"] =
      List(contender.variants, [](const VariantResult* variant) { return variant->name; });
  return json;
}

Json NameOrNull(const VariantFigures* measured) {
  return measured != nullptr ? Json(measured->name) : Json();
}

Json PickJson(const Pick& pick) {
  const auto name = NameOrNull;
  Json json;
  json["ratio"] = pick.ratio;
  json["removed"] = pick.removed;
  json["source"] = pick.source;
  json["metric"] = pick.metric.key;
  json["outcome"] = kOutcomes.at(static_cast<size_t>(pick.outcome));
  json["winner"] = name(pick.winner);
  json["runner_up"] = name(pick.runner_up);
  json["difference"] = ToJson(pick.difference);
  json["tested_difference"] = ToJson(pick.tested_difference);
  json["leader"] = name(pick.leader);
  json["ruled_out"] = List(pick.ruled_out, [](const Defeat& defeat) { return defeat.loser->name; });
  json["also_close"] = List(pick.also_close, name);
  json["degenerate"] = List(pick.degenerate, name);
  json["unranked"] = List(pick.unranked, name);
  json["checked"] = pick.checked();
  json["compact_only"] = pick.winner != nullptr && IsCompact(pick.winner->first());
  json["best_stock"] = name(pick.best_stock);
  return json;
}

Json LimitJson(const Limit& limit) {
  return {{"kind", kLimitKinds.at(static_cast<size_t>(limit.kind))},
          {"source", limit.source.empty() ? Json() : Json(limit.source)},
          {"value", limit.value}};
}

Json ShippingJson(const Shipping& shipping) {
  return {{"ship", NameOrNull(shipping.choice)},
          {"contenders", List(shipping.trials, [](const Trial& trial) {
             return Json{{"name", trial.contender->name},
                         {"standing", kStandings.at(static_cast<size_t>(trial.standing))},
                         {"reason", trial.reason}};
           })}};
}

Json SourceJson(const SourceResult& source) {
  Json json;
  json["kind"] = kSourceKinds.at(static_cast<size_t>(source.kind));
  json["name"] = source.name;
  json["description"] = source.description;
  json["prompts"] = source.prompts;
  if (!source.benchmark.empty()) json["benchmark"] = source.benchmark;
  if (source.kind == SourceKind::kTasks) {
    json.update({{"ids", source.ids},
                 {"references", source.references},
                 {"is_accuracy", source.is_accuracy},
                 {"is_second_mark", source.is_second_mark}});
  }
  return json;
}

Json StudyJson(const DepthStudy& study) {
  Json json;
  json["min_k"] = study.min_k;
  json["scored_by"] = study.scored_by;
  json["split_by"] = study.split_by;
  json["graph"] = GraphToJson(study.graph);
  return json;
}

}  // namespace

Json ResultsJson(const Analysis& analysis) {
  const Results& results = analysis.results;
  Json json;
  json["format"] = kResultsFormat;
  json["model"] = results.model;
  json["fingerprint"] = results.fingerprint;
  json["version"] = results.version;
  json["libtorch"] = results.libtorch;
  json["device"] = results.device;
  json["dtype"] = results.dtype;
  json["seed"] = results.seed;
  json["config"] = results.config;
  json["kernel_fallbacks"] = results.kernel_fallbacks;
  json["warnings"] = results.warnings;
  json["verdict"] = List(Picks(analysis), PickJson);
  if (!results.limits.empty()) {
    json["limits"] = List(results.limits, LimitJson);
    json["shipping"] = ShippingJson(DecideShipping(analysis));
  }
  json["contenders"] =
      List(analysis.contenders, std::bind_front(ContenderJson, std::cref(results)));
  json["timings"] = List(results.timings, [](const Timing& timing) {
    return Json{{"stage", timing.stage}, {"seconds", timing.seconds}, {"reused", timing.reused}};
  });
  json["sources"] = List(results.sources, SourceJson);
  json["answer_metrics"] = List(results.answer_metrics, MetricJson);
  json["depth"] = results.depth ? StudyJson(*results.depth) : Json();
  json["experts"] = results.experts;
  json["saliency"] = Object(results.saliency, kAsIs);
  json["subspace_variance"] = Object(results.subspace_variance, kAsIs);
  json["variants"] = List(analysis.variants, std::bind_front(VariantJson, std::cref(results)));
  return json;
}

void WriteResults(const Analysis& analysis, const Path& run_folder, const BeforeChange& before) {
  const std::string text = DumpIndented(ResultsJson(analysis));
  if (before) before(run_folder / kResultsFile, text);
  WriteFileAtomically(run_folder / kResultsFile, text);
}

}  // namespace winnow
