#include <algorithm>
#include <functional>
#include <limits>
#include <type_traits>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "io/error.h"
#include "io/json.h"
#include "report/plot/escape.h"
#include "report/results/results.h"
#include "report/results/results_check.h"

namespace winnow {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();
constexpr int kMostExperts = 65536;

template <typename Number>
Number Within(Number value, const std::string& key, Number least,
              Number most = std::numeric_limits<Number>::max()) {
  if (value < least) throw InputError("'", key, "' must be at least ", least, ", not ", value);
  if (value > most) throw InputError("'", key, "' must be at most ", most, ", not ", value);
  return value;
}

template <typename Integer>
Integer GetCount(const Json& object, const std::string& key, Integer least = 0) {
  return Within(Get<Integer>(object, key), key, least);
}

// A value that may be null, but whose key must be there.
const Json& Present(const Json& object, const std::string& key) {
  const Json& value = Member(object, key);
  if (!object.contains(key)) throw InputError("'", key, "' is missing");
  return value;
}

template <typename Number = double>
std::optional<Number> GetNullable(const Json& object, const std::string& key,
                                  Number least = std::numeric_limits<Number>::lowest(),
                                  Number most = std::numeric_limits<Number>::max()) {
  if (Present(object, key).is_null()) return std::nullopt;
  return Within(Get<Number>(object, key), key, least, most);
}

double GetReal(const Json& object, const std::string& key) {
  return GetNullable(object, key).value_or(kUndefined);
}

double ParseReal(const Json& value) {
  return value.is_null() ? kUndefined : As<double>(value, "value");
}

std::optional<double> GetPositive(const Json& object, const std::string& key) {
  const std::optional<double> value = GetNullable(object, key);
  if (value && *value <= 0) throw InputError("'", key, "' must be above 0, not ", *value);
  return value;
}

std::optional<uint64_t> GetSeed(const Json& object) {
  const Json& seed = Present(object, "seed");
  if (seed.is_null()) return std::nullopt;
  if (seed.is_number_unsigned()) return seed.get<uint64_t>();
  throw InputError("'seed' must be a whole number from 0, not ", Excerpt(seed));
}

template <typename Kind, typename Names>
Kind GetKind(const Json& object, const Names& names) {
  const auto found = std::find(names.begin(), names.end(), Get<std::string>(object, "kind"));
  if (found != names.end()) return static_cast<Kind>(found - names.begin());
  throw InputError("'kind' must be one of ", absl::StrJoin(names, ", "), ", not ",
                   Excerpt(Member(object, "kind")));
}

// The place is put together only for an error, since there can be a million items.
template <typename Parse>
auto ParseList(const Json& list, const std::string& name, Parse parse) {
  if (!list.is_array()) throw InputError("expected a list, found ", Excerpt(list));
  std::vector<decltype(parse(list))> items;
  try {
    for (const Json& item : list) items.push_back(parse(item));
  } catch (const InputError& error) {
    throw InputError(name, "[", items.size(), "]: ", error.what());
  }
  return items;
}

template <typename Parse>
auto GetList(const Json& object, const std::string& key, Parse parse) {
  return ParseList(ListMember(object, key), key, parse);
}

template <typename Item, size_t kSize>
void Fill(std::array<Item, kSize>& array, const std::vector<Item>& items, const char* what) {
  if (items.size() != kSize) {
    throw InputError("it has ", items.size(), " ", what, ", and needs ", kSize);
  }
  std::copy(items.begin(), items.end(), array.begin());
}

// An object whose keys are the names of sources or, for a Key of int, the numbers of layers.
template <typename Key, typename Parse>
auto GetMap(const Json& object, const std::string& key, Parse parse) {
  const Json& entries = Present(object, key);
  if (!entries.is_object()) {
    throw InputError("'", key, "' must be an object, not ", Excerpt(entries));
  }
  std::map<Key, decltype(parse(entries))> map;
  for (const auto& entry : entries.items()) {
    const std::string& name = entry.key();
    Key index{};
    if constexpr (std::is_same_v<Key, int>) {
      if (!absl::SimpleAtoi(name, &index) || index < 0) {
        throw InputError(key, ": ", Excerpt(name), " is not the number of a layer");
      }
    } else {
      if (!IsPrintableName(name)) throw InputError(key, ": ", Excerpt(name), " is no such source");
      index = name;
    }
    map[index] = AtPlace(absl::StrCat(key, ".", name), [&] { return parse(entry.value()); });
  }
  return map;
}

Estimate ParseEstimate(const Json& json) {
  const std::optional<double> low = GetNullable(json, "low");
  const std::optional<double> high = GetNullable(json, "high");
  Estimate estimate{GetReal(json, "value")};
  if (low && high) estimate.interval = {*low, Within(*high, "high", *low)};
  return estimate;
}

RegisteredMetric ParseMetric(const Json& json) {
  RegisteredMetric metric{
      Get<std::string>(json, "name"),
      Get<std::string>(json, "summary"),
      {Get<std::string>(json, "heading"), GetKind<MetricKind>(json, kMetricKinds),
       Get<std::string>(json, "field")}};
  if (const Json& fault = Present(json, "fault"); !fault.is_null()) {
    metric.style.fault = {Get<double>(fault, "margin"), Get<std::string>(fault, "verb"),
                          Get<std::string>(fault, "adjective")};
  }
  return metric;
}

// Results without the list, as release 1 wrote them, have the loop rate.
std::vector<RegisteredMetric> GetMetrics(const Json& json) {
  if (json.contains("answer_metrics")) return GetList(json, "answer_metrics", ParseMetric);
  return {{"loop_rate",
           "the share of completions that end in one span repeated over and over",
           {"Loop rate", MetricKind::kRate, "loops", MetricFault{0.10, "loops", "looping"}}}};
}

using Metrics = std::vector<RegisteredMetric>;

CompletionResult ParseCompletion(const Metrics& metrics, const Json& json) {
  CompletionResult completion{
      .text = Get<std::string>(json, "text"),
      .tokens = GetCount<int>(json, "tokens"),
      .stopped = Get<bool>(json, "stopped"),
      .empty = Get<bool>(json, "empty"),
      .cross_perplexity = GetPositive(json, "cross_perplexity"),
      .cross_perplexity_no_prompt = GetPositive(json, "cross_perplexity_no_prompt")};
  const auto share = [](const Json& value) -> std::optional<double> {
    if (value.is_null()) return std::nullopt;
    return Within(ParseReal(value), "value", 0.0, 1.0);
  };
  Fill(completion.diversity, GetList(json, "diversity", share), "values of 'diversity'");
  for (const RegisteredMetric& metric : metrics) {
    const std::string& field = metric.style.field;
    if (Present(json, field).is_null()) continue;
    const bool yes_or_no = metric.style.kind == MetricKind::kRate;
    completion.values[metric.name] = yes_or_no ? Get<bool>(json, field) : Get<double>(json, field);
  }
  return completion;
}

PromptResult ParsePrompts(const Metrics& metrics, const Json& json) {
  const auto position = [](const Json& entry) {
    return PositionResult{GetCount<int>(entry, "prompts"), ParseEstimate(Present(entry, "jsd"))};
  };
  return {GetList(json, "completions", std::bind_front(ParseCompletion, std::cref(metrics))),
          GetList(json, "positions", position)};
}

TextResult ParseText(const Json& json) {
  TextResult result{GetList(json, "rows", [](const Json& row) {
    return TextRow{GetCount<int64_t>(row, "tokens", 1), GetReal(row, "nll"), GetReal(row, "kl"),
                   GetReal(row, "jsd"), GetReal(row, "top1")};
  })};
  Fill(result.kl_tail, GetList(json, "kl_tail", ParseEstimate), "values of 'kl_tail'");
  return result;
}

std::vector<ChoiceResult> ParseChoices(const Json& json) {
  return ParseList(json, "", [](const Json& item) {
    const std::optional<double> probability = Find<double>(item, "right_probability");
    if (probability) Within(*probability, "right_probability", 0.0, 1.0);
    return ChoiceResult{Get<bool>(item, "correct"), Get<bool>(item, "correct_normalized"),
                        probability};
  });
}

std::vector<TaskResult> ParseTasks(const Json& json) {
  return ParseList(json, "", [](const Json& item) {
    return TaskResult{Get<double>(item, "score"), Find<std::string>(item, "found").value_or(""),
                      Find<std::string>(item, "text").value_or(""), Find<int>(item, "tokens"),
                      Find<bool>(item, "stopped")};
  });
}

Limit ParseStoredLimit(const Json& json) {
  return ParseLimit(GetKind<LimitKind>(json, kLimitKinds),
                    Find<std::string>(json, "source").value_or(""),
                    DumpLine(Present(json, "value")));
}

ExpertGroups ParseGroups(const Json& json) {
  return ParseList(json, "",
                   [](const Json& group) { return As<std::vector<int>>(group, "group"); });
}

std::vector<ExpertPoint> ParsePoints(const Json& json) {
  return ParseList(json, "", [](const Json& point) {
    return ExpertPoint{GetCount<int>(point, "expert"), GetReal(point, "x"), GetReal(point, "y")};
  });
}

DepthAnswer ParseAnswer(const Json& json) {
  return {GetNullable(json, "min_k"),
          GetNullable<double>(json, "score", kLowestScore, kHighestScore)};
}

VariantResult ParseVariant(const Metrics& metrics, const Json& json) {
  const std::optional<double> ratio = GetNullable(json, "ratio");
  if (ratio && (*ratio <= 0 || *ratio >= 1)) {
    throw InputError("'ratio' must be above 0 and below 1, not ", *ratio);
  }
  VariantResult variant;
  variant.name = Get<std::string>(json, "name");
  variant.kind = GetKind<VariantKind>(json, kVariantKinds);
  variant.method = Find<std::string>(json, "method").value_or("");
  variant.defaults = Find<std::string>(json, "defaults").value_or("");
  variant.ratio = ratio;
  if (json.contains("removed")) variant.removed = GetNullable(json, "removed", 0.0, 1.0);
  variant.seed = GetSeed(json);
  variant.contender = Get<std::string>(json, "contender");
  variant.bytes = GetNullable<int64_t>(json, "bytes", 0);
  variant.remarks = Find<std::string>(json, "remarks").value_or("");
  variant.stock_bytes = GetNullable<int64_t>(json, "stock_bytes", 0);
  if (json.contains("active_parameters"))
    variant.active_parameters = GetNullable<int64_t>(json, "active_parameters", 0);
  variant.prompts =
      GetMap<std::string>(json, "prompts", std::bind_front(ParsePrompts, std::cref(metrics)));
  variant.text = GetMap<std::string>(json, "text", ParseText);
  variant.choices = GetMap<std::string>(json, "choices", ParseChoices);
  if (json.contains("tasks")) variant.tasks = GetMap<std::string>(json, "tasks", ParseTasks);
  variant.depth = GetList(json, "depth", ParseAnswer);
  variant.groups = GetMap<int>(json, "groups", ParseGroups);
  variant.subspace = GetMap<int>(json, "subspace", ParsePoints);
  return variant;
}

SourceResult ParseSource(const Json& json) {
  using Texts = std::vector<std::string>;
  return {GetKind<SourceKind>(json, kSourceKinds),
          Get<std::string>(json, "name"),
          Get<std::string>(json, "description"),
          Get<std::vector<std::string>>(json, "prompts"),
          Find<std::string>(json, "benchmark").value_or(""),
          Find<Texts>(json, "ids").value_or(Texts()),
          Find<Texts>(json, "references").value_or(Texts()),
          Find<bool>(json, "is_accuracy").value_or(true),
          Find<bool>(json, "is_second_mark").value_or(false)};
}

DepthStudy ParseStudy(const Json& json) {
  const Json& graph = Present(json, "graph");
  return {AtPlace("graph", [&] { return GraphFromJson(graph); }), Get<std::string>(json, "min_k"),
          Get<std::string>(json, "scored_by"), Get<std::string>(json, "split_by")};
}

Timing ParseTiming(const Json& json) {
  return {Get<std::string>(json, "stage"),
          Within(Get<double>(json, "seconds"), "seconds", 0.0, 1e9), Get<bool>(json, "reused")};
}

Results ParseResults(const Json& json) {
  CheckFormat(json, kResultsFormat);
  Results results;
  results.model = Get<std::string>(json, "model");
  results.fingerprint = Get<std::string>(json, "fingerprint");
  results.version = Get<std::string>(json, "version");
  results.libtorch = Get<std::string>(json, "libtorch");
  results.device = Get<std::string>(json, "device");
  results.dtype = Get<std::string>(json, "dtype");
  const std::optional<uint64_t> seed = GetSeed(json);
  if (!seed) throw InputError("'seed' is missing");
  results.seed = *seed;
  results.config = Get<std::string>(json, "config");
  results.kernel_fallbacks = Get<std::vector<std::string>>(json, "kernel_fallbacks");
  results.warnings = Get<std::vector<std::string>>(json, "warnings");
  results.timings = GetList(json, "timings", ParseTiming);
  results.sources = GetList(json, "sources", ParseSource);
  if (const Json& study = Present(json, "depth"); !study.is_null()) {
    results.depth = AtPlace("depth", [&] { return ParseStudy(study); });
  }
  results.experts = Within(Get<int>(json, "experts"), "experts", 0, kMostExperts);
  results.saliency =
      GetMap<int>(json, "saliency", [](const Json& row) { return ParseList(row, "", ParseReal); });
  results.subspace_variance = GetMap<int>(json, "subspace_variance", [](const Json& row) {
    std::array<double, 2> shares{};
    Fill(shares, ParseList(row, "", ParseReal), "values");
    return shares;
  });
  results.answer_metrics = GetMetrics(json);
  if (json.contains("limits")) results.limits = GetList(json, "limits", ParseStoredLimit);
  results.variants =
      GetList(json, "variants", std::bind_front(ParseVariant, std::cref(results.answer_metrics)));
  CheckResults(results);
  return results;
}

}  // namespace

Results ReadResults(const Path& run_folder) {
  const Path path = run_folder / kResultsFile;
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) {
    throw InputError(path, ": no such file; give the folder of a `winnow run` that has finished");
  }
  const Json json = ReadJson(path);
  return AtPlace(path, [&] { return ParseResults(json); });
}

}  // namespace winnow
