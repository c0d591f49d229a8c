#include "experiments/run_warnings.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "experiments/generation_warnings.h"
#include "strategy/answer_metric.h"
#include "text/overlap.h"

namespace winnow {
namespace {

using Warnings = std::vector<std::string>;

// Evaluation rows of one source.
struct Suspects {
  std::string what;                // "prompts of 'chat'"
  std::vector<Tokens> ids;         // as the model reads them
  std::vector<std::string> texts;  // without any template, where they have such a form
  std::vector<std::string> places;
};

std::string WithoutFolder(const Path& place) { return place.filename(); }

std::vector<Suspects> EvaluationRows(const OpenedExperiment& opened) {
  std::vector<Suspects> all;
  for (const PromptSource& source : opened.tasks.prompts()) {
    Suspects& rows = all.emplace_back(
        Suspects{absl::StrCat("prompts of '", source.spec.name, "'"), IdsOf(source.prompts)});
    for (const Prompt& prompt : source.prompts) {
      rows.texts.push_back(prompt.text.value_or(""));
      rows.places.push_back(WithoutFolder(prompt.place));
    }
  }
  for (const TaskSource& source : opened.tasks.checked()) {
    Suspects& rows = all.emplace_back(Suspects{absl::StrCat("tasks of '", source.name(), "'"),
                                               IdsOf(opened.encoded.checked.at(source.name()))});
    for (const TaskItem& item : source.tasks.items) {
      rows.texts.push_back(item.text);
      rows.places.push_back(WithoutFolder(item.place));
    }
  }
  for (const DataSource& source : opened.text) {
    const SourceSpec& spec = source.spec();
    Suspects& rows =
        all.emplace_back(Suspects{absl::StrCat("rows of '", spec.name, "'"), source.Given()});
    for (const Row& row : source.rows()) rows.places.push_back(WithoutFolder(row.place));
    rows.places.resize(rows.ids.size(),
                       absl::StrCat("a prompt of ", WithoutFolder(spec.prompts.path)));
  }
  for (const ChoiceSource& source : opened.tasks.choices()) {
    const SourceSpec& spec = source.spec.source;
    Suspects& rows = all.emplace_back(Suspects{absl::StrCat("questions of '", spec.name, "'")});
    auto first = opened.encoded.choices.at(spec.name).begin();  // of the rows of an item's choices
    for (const ChoiceItem& item : source.items) {
      rows.ids.emplace_back(first->ids.begin(), first->ids.begin() + first->prompt_length);
      rows.texts.push_back(item.question);
      rows.places.push_back(WithoutFolder(item.place));
      first += std::ssize(item.choices);
    }
  }
  Suspects& rows =
      all.emplace_back(Suspects{"questions of the depth study", opened.encoded.questions});
  for (const Question& question : opened.tasks.graph().questions) {
    rows.texts.push_back(question.text);
    rows.places.push_back(Excerpt(question.id));
  }
  return all;
}

// The ids that a text has wherever it stands: its first word and its last punctuation may join
// their neighbours' tokens.
Tokens InnerIds(const std::string& text, Codec& codec) {
  const size_t first = text.find(' ');
  const size_t last = text.find_last_not_of(" \t\r\n.:;?!)\"'");
  if (last == text.npos || first >= last) return {};
  return codec.Encode(text.substr(first, last + 1 - first), /*add_special_tokens=*/false);
}

void AddOverlaps(OpenedExperiment& opened, Warnings& warnings) {
  std::vector<Tokens> seen;
  for (const auto& [seed, sources] : opened.calibration) {
    for (const DataSource& source : sources) {
      for (Tokens& ids : source.Given()) seen.push_back(std::move(ids));
    }
  }
  if (seen.empty()) return;
  for (Suspects& rows : EvaluationRows(opened)) {
    const size_t count = rows.ids.size();
    if (count == 0) continue;
    for (const std::string& text : rows.texts)
      rows.ids.push_back(InnerIds(text, opened.model.codec()));
    std::set<size_t> shared;
    for (const size_t index : Overlapping(rows.ids, seen)) shared.insert(index % count);
    if (shared.empty()) continue;
    warnings.push_back(absl::StrCat(
        shared.size(), " of the ", count, " ", rows.what,
        " also occur in the calibration data (the first: ", rows.places[*shared.begin()],
        "), so the variants' figures there may be too good"));
  }
}

void AddShortLimits(const OpenedExperiment& opened, Warnings& warnings) {
  const int limit = opened.experiment.generation.max_new_tokens;
  for (const std::string& name : MetricRegistry().names()) {
    const std::string warning = MetricRegistry().Make(name).object->WarningFor(limit);
    if (!opened.experiment.prompts.empty() && !warning.empty()) warnings.push_back(warning);
  }
  // Text that is tokenised again may come out a little shorter than it was generated.
  const auto cut_short = [&](const Completion& answer) {
    return 10 * std::ssize(answer.ids) < 9 * int64_t{limit} &&
           !Conformed(answer, opened.model.config().stop_tokens, std::nullopt, limit).stopped;
  };
  for (const Outside& outside : opened.outside) {
    int64_t cut = 0;
    for (const auto& [name, answers] : outside.answers) {
      if (opened.encoded.checked.contains(name)) continue;
      cut += std::count_if(answers.begin(), answers.end(), cut_short);
    }
    if (cut == 0) continue;
    warnings.push_back(absl::StrCat(
        cut, " of the answers of '", outside.spec.name, "' were cut before this run's ", limit,
        " tokens, which lowers its stop rate; set 'max_new_tokens' to its own limit"));
  }
}

// They are marked whole, since a cut would lose the result that they end on.
void AddLongAnswers(const OpenedExperiment& opened, Warnings& warnings) {
  for (const Outside& outside : opened.outside) {
    for (const TaskSource& source : opened.tasks.checked()) {
      if (!outside.answers.contains(source.name())) continue;
      const int limit = source.spec.max_new_tokens;
      const auto longer = std::ranges::count_if(
          outside.answers.at(source.name()),
          [&](const Completion& answer) { return std::ssize(answer.ids) > limit; });
      if (longer == 0) continue;
      warnings.push_back(absl::StrCat(longer, " of the answers of '", outside.spec.name, "' to '",
                                      source.name(), "' are longer than the ", limit,
                                      " tokens that the other variants get, which may favour it"));
    }
  }
}

void AddGeneration(OpenedExperiment& opened, Warnings& warnings) {
  const Experiment& experiment = opened.experiment;
  const auto add = [&](NamedModel& model) {
    for (std::string& warning : GenerationWarnings(model, opened.settings))
      warnings.push_back(std::move(warning));
  };
  const auto has_prompts = [](const SourceSpec& source) { return !source.prompts.empty(); };
  const bool all_answer =
      !experiment.prompts.empty() || !experiment.tasks.empty() || experiment.depth;
  if (all_answer || std::ranges::any_of(experiment.calibration, has_prompts) ||
      std::ranges::any_of(experiment.text, has_prompts)) {
    add(opened.model);
  }
  for (Outside& outside : opened.outside) {
    if (all_answer && outside.model) add(*outside.model);
  }
}

void AddIdleSeeds(const OpenedExperiment& opened, Warnings& warnings) {
  if (opened.experiment.seeds.size() < 2) return;
  if (opened.experiment.variants.empty()) {
    warnings.emplace_back("'seeds' repeats compressed variants, and this run has none");
    return;
  }
  std::set<std::string> draws;
  for (const auto& [seed, sources] : opened.calibration) {
    std::string draw;
    for (const DataSource& source : sources) {
      draw += source.sampled() ? absl::StrCat(seed) : FingerprintOf(source.rows());
    }
    draws.insert(draw);
  }
  if (draws.size() == 1 && !opened.experiment.calibration.empty()) {
    warnings.emplace_back(
        "every seed calibrates on the same data, so the seeds differ only where a method or the "
        "decoding is random; 'calibration.samples' makes each draw its own");
  }
}

// Router groups and multiple_of round a method's count up. One that narrows stays within its ratio.
void AddUnequalSizes(const OpenedExperiment& opened, Warnings& warnings) {
  const std::vector<VariantSpec>& variants = opened.experiment.variants;
  for (const double ratio : opened.experiment.ratios) {
    std::map<int, std::set<std::string>> by_count;
    for (size_t i = 0; i < variants.size(); ++i) {
      if (variants[i].goal.ratio == ratio && opened.budgets[i].shapes.empty())
        by_count[opened.budgets[i].keep].insert(variants[i].contender);
    }
    if (by_count.size() < 2) continue;
    std::vector<std::string> parts;
    parts.reserve(by_count.size());
    for (const auto& [keep, names] : by_count)
      parts.push_back(absl::StrCat(keep, " in ", absl::StrJoin(names, ", ")));
    warnings.push_back(
        absl::StrCat("one ratio gives variants of unequal size, which compete only where they are "
                     "within 2 points; the experts kept in a layer are ",
                     absl::StrJoin(parts, "; ")));
  }
}

void AddGaps(const OpenedExperiment& opened, Warnings& warnings) {
  const Experiment& experiment = opened.experiment;
  for (const Outside& outside : opened.outside) {
    if (outside.same_tokens || (experiment.prompts.empty() && experiment.text.empty())) continue;
    const bool all_prompts = outside.encoded.prompts.size() == experiment.prompts.size();
    warnings.push_back(
        absl::StrCat("'", outside.spec.name, "' has another tokenizer than the original, ",
                     "so it has no perplexity, KL or JSD",
                     all_prompts ? "" : ", and answers no prompts that are token ids"));
  }
  std::vector<std::string> unscored;
  for (const auto& [name, scores] : opened.scores) {
    const auto missing = std::count_if(scores.begin(), scores.end(),
                                       [](const GivenScore& one) { return !one.score; });
    if (missing > 0) unscored.push_back(absl::StrCat(missing, " of ", scores.size(), " by ", name));
  }
  if (!unscored.empty()) {
    warnings.push_back(
        absl::StrCat(WithoutFolder(experiment.depth->scores.path),
                     " has no score for some answers: ", absl::StrJoin(unscored, ", ")));
  }
}

}  // namespace

std::vector<std::string> WarningsOf(OpenedExperiment& opened) {
  Warnings warnings;
  AddOverlaps(opened, warnings);
  AddShortLimits(opened, warnings);
  AddLongAnswers(opened, warnings);
  AddGeneration(opened, warnings);
  AddIdleSeeds(opened, warnings);
  AddUnequalSizes(opened, warnings);
  AddGaps(opened, warnings);
  return warnings;
}

}  // namespace winnow
