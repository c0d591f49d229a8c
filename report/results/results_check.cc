#include "report/results/results_check.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "io/error.h"
#include "io/json.h"
#include "report/plot/escape.h"
#include "report/results/metric.h"

namespace winnow {
namespace {

void CheckCount(size_t found, size_t expected, const char* what) {
  if (found != expected) throw InputError("it has ", found, " ", what, ", and needs ", expected);
}

size_t Samples(const PromptResult& result) { return result.completions.size(); }
size_t Samples(const TextResult& result) { return result.rows.size(); }
size_t Samples(const std::vector<ChoiceResult>& items) { return items.size(); }

void CheckTasks(const VariantResult& variant, const Results& results) {
  for (const auto& marked : variant.tasks) {
    const auto source = std::ranges::find_if(results.sources, [&](const SourceResult& one) {
      return one.kind == SourceKind::kTasks && one.name == marked.first;
    });
    if (source == results.sources.end())
      throw InputError("tasks: ", Excerpt(marked.first), " is no such source");
    AtPlace("tasks." + marked.first,
            [&] { CheckCount(marked.second.size(), source->ids.size(), "samples"); });
  }
}

void CheckSources(const std::vector<SourceResult>& sources) {
  std::set<std::pair<SourceKind, std::string>> seen;
  for (const SourceResult& source : sources) {
    AtPlace(absl::StrCat("sources[", seen.size(), "]"), [&] {
      if (!IsPrintableName(source.name)) {
        throw InputError(Excerpt(source.name), " is empty or has a control character");
      }
      if (!seen.emplace(source.kind, source.name).second) {
        throw InputError("an earlier source of its kind has the name ", source.name, " too");
      }
      if (source.kind == SourceKind::kTasks && !source.prompts.empty()) {
        CheckCount(source.prompts.size(), source.ids.size(), "prompts");
        CheckCount(source.references.size(), source.ids.size(), "references");
      }
    });
  }
}

// The original, which is checked first, sets how many rows or items a source has.
template <typename Result>
void CheckMeasured(const VariantResult& variant, const Results& results, SourceKind kind,
                   std::map<std::string, Result> VariantResult::*member) {
  const char* key = kSourceKinds.at(static_cast<size_t>(kind));
  std::set<std::string> known;
  for (const SourceResult& source : results.sources) {
    if (source.kind != kind) continue;
    known.insert(source.name);
    const auto found = (variant.*member).find(source.name);
    if (found == (variant.*member).end()) {
      if (variant.kind == VariantKind::kOutside) continue;
      throw InputError(key, ": '", source.name, "' is missing");
    }
    AtPlace(absl::StrCat(key, ".", source.name), [&] {
      CheckCount(Samples(found->second),
                 kind == SourceKind::kPrompts
                     ? source.prompts.size()
                     : Samples((results.variants.front().*member).at(source.name)),
                 "samples");
    });
  }
  for (const auto& [name, unused] : variant.*member) {
    if (!known.contains(name)) throw InputError(key, ": ", Excerpt(name), " is no such source");
  }
}

void CheckExperts(const VariantResult& variant, const Results& results) {
  for (const auto& [layer, groups] : variant.groups) {
    for (const std::vector<int>& group : groups) {
      if (group.empty()) throw InputError("groups.", layer, ": a group is empty");
      for (const int expert : group) {
        if (expert < 0 || expert >= results.experts) {
          throw InputError("groups.", layer, ": there is no expert ", expert, " among ",
                           results.experts);
        }
      }
    }
  }
  for (const auto& [layer, points] : variant.subspace) {
    if (!results.subspace_variance.contains(layer)) {
      throw InputError("subspace.", layer, ": 'subspace_variance' has no such layer");
    }
    const auto plan = variant.groups.find(layer);
    // An outside checkpoint numbers its own experts, and may have more.
    if (plan == variant.groups.end() && variant.kind == VariantKind::kOutside) continue;
    const auto experts = plan == variant.groups.end() ? results.experts : std::ssize(plan->second);
    for (const ExpertPoint& point : points) {
      if (point.expert >= experts) {
        throw InputError("subspace.", layer, ": there is no expert ", point.expert, " among ",
                         experts);
      }
    }
  }
}

void CheckIdentity(const VariantResult& variant, const Results& results) {
  if ((variant.kind == VariantKind::kOriginal) != (&variant == &results.variants.front())) {
    throw InputError("the first variant, and no other, must be of the kind 'original'");
  }
  const bool compressed = variant.kind == VariantKind::kCompressed;
  if (variant.kind != VariantKind::kOutside && compressed != variant.ratio.has_value()) {
    throw InputError("a compressed variant has a 'ratio', and the original has none");
  }
  for (const VariantResult* other = results.variants.data(); other != &variant; ++other) {
    if (other->name == variant.name) {
      throw InputError("an earlier variant has the name ", Excerpt(variant.name), " too");
    }
    if (other->contender != variant.contender) continue;
    const auto source_name = [](const auto& entry) { return entry.first; };
    if (!compressed || other->seed == variant.seed ||
        !std::ranges::equal(other->tasks, variant.tasks, {}, source_name, source_name) ||
        std::tie(other->kind, other->method, other->ratio) !=
            std::tie(variant.kind, variant.method, variant.ratio)) {
      throw InputError("it shares its 'contender' with ", Excerpt(other->name),
                       ", so they must differ in their seed alone");
    }
  }
}

void CheckVariant(const VariantResult& variant, const Results& results) {
  CheckIdentity(variant, results);
  CheckMeasured(variant, results, SourceKind::kPrompts, &VariantResult::prompts);
  CheckMeasured(variant, results, SourceKind::kText, &VariantResult::text);
  CheckMeasured(variant, results, SourceKind::kChoices, &VariantResult::choices);
  CheckTasks(variant, results);
  if (!variant.depth.empty()) {
    CheckCount(variant.depth.size(), results.depth ? results.depth->graph.questions.size() : 0,
               "answers under 'depth'");
  }
  for (const DepthAnswer& answer : variant.depth) {
    if (!std::isfinite(answer.min_k.value_or(0)) || !std::isfinite(answer.score.value_or(0))) {
      throw InputError("depth: a value that is not finite must be left undefined");
    }
  }
  CheckExperts(variant, results);
}

}  // namespace

void CheckAnswerMetrics(const std::vector<RegisteredMetric>& metrics) {
  std::set<std::string_view> names;
  std::set<std::string_view> headings;
  for (const Metric& built_in :
       {Metric::kTaskAccuracy, Metric::kMeanScore, Metric::kTaskLength, Metric::kTaskStopRate})
    names.insert(built_in.key);
  for (const SourceKind kind : {SourceKind::kPrompts, SourceKind::kText, SourceKind::kChoices}) {
    for (const Metric& built_in : MetricsOf({kind}, {})) {
      names.insert(built_in.key);
      headings.insert(built_in.heading);
    }
  }
  std::set<std::string_view> fields = {"name",
                                       "source",
                                       "prompt",
                                       "text",
                                       "tokens",
                                       "stopped",
                                       "empty",
                                       "diversity",
                                       "cross_perplexity",
                                       "cross_perplexity_no_prompt"};
  for (const RegisteredMetric& metric : metrics) {
    const MetricStyle& style = metric.style;
    AtPlace("the metric " + Excerpt(metric.name), [&] {
      if (!IsPrintableName(metric.name) || !IsPrintableName(style.heading))
        throw InputError("its name or its heading is empty or has a control character");
      // It heads a column of a CSV file, unquoted.
      const auto plain = [](char letter) {
        return absl::ascii_isalnum(letter) || letter == '_' || letter == '-';
      };
      if (!absl::ascii_isalpha(style.field[0]) || !std::ranges::all_of(style.field, plain))
        throw InputError("its field must be a letter, followed by letters, digits, '-' and '_'");
      if (!names.insert(metric.name).second) throw InputError("another metric has that name");
      if (!headings.insert(style.heading).second)
        throw InputError("another metric has that heading");
      if (!fields.insert(style.field).second)
        throw InputError("an answer has a field called ", Excerpt(style.field), " already");
      if (style.fault && (style.kind != MetricKind::kRate ||
                          !(style.fault->margin > 0 && style.fault->margin <= 1)))
        throw InputError(
            "only a rate can be a fault, and its margin must be above 0 and at most 1");
    });
  }
}

void CheckResults(const Results& results) {
  CheckAnswerMetrics(results.answer_metrics);
  CheckSources(results.sources);
  AtPlace("limits", [&] { CheckLimits(results.limits, results.sources); });
  if (results.variants.empty()) throw InputError("'variants' is empty");
  for (size_t i = 0; i < results.variants.size(); ++i) {
    AtPlace(absl::StrCat("variants[", i, "]"), [&] { CheckVariant(results.variants[i], results); });
  }
  for (const auto& layer : results.saliency) {
    AtPlace(absl::StrCat("saliency.", layer.first),
            [&] { CheckCount(layer.second.size(), results.experts, "values"); });
  }
  if (!results.depth || results.depth->split_by.empty()) return;
  const auto splits = [&](const VariantResult& variant) {
    return variant.name == results.depth->split_by && !variant.depth.empty();
  };
  if (std::none_of(results.variants.begin(), results.variants.end(), splits)) {
    throw InputError("depth: 'split_by' must name a variant that answered the questions, not ",
                     Excerpt(results.depth->split_by));
  }
}

}  // namespace winnow
