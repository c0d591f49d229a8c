#include "report/results/grades.h"

#include <cmath>
#include <set>

#include "report/plot/escape.h"
#include "report/results/harness_logs.h"
#include "text/records.h"
#include "text/row_fields.h"
#include "text/task_items.h"

namespace winnow {
namespace {

const FieldNames kScores = {"score", "passed", "correct"};

double ScoreOf(const Json& row) {
  const std::string field = FirstOf(row, kScores);
  if (field.empty())
    throw InputError("'score' is missing; give 0 for an answer that could not be graded");
  const Json& score = row[field];
  if (score.is_boolean()) return score == true ? 1 : 0;
  if (score.is_number() && std::isfinite(score.get<double>())) return score;
  throw InputError("'", field, "' must be a number, true or false, not ", Excerpt(score));
}

std::map<std::string, TaskScores> ReadByTask(const DataSpec& spec, const Contenders& variants) {
  Fields fields{.text = {"variant", "task"}, .values = kScores};
  fields.text.insert(fields.text.end(), kIds.begin(), kIds.end());
  std::map<std::string, TaskScores> by_task;
  ForEachRecord(spec, fields, [&](const Record& record) {
    const Json& row = record.row;
    const auto variant = Get<std::string>(row, "variant");
    if (!variants.contains(variant)) {
      std::vector<std::string> names;
      for (const auto& [name, contender] : variants) names.push_back(name);
      throw InputError(UnknownName("variant", variant, names));
    }
    const std::string field = FirstOf(row, kIds);
    if (field.empty() || IsEmptyText(row[field])) throw InputError("'id' is missing");
    TaskScores& scores = by_task[Find<std::string>(row, "task").value_or("")];
    if (!scores[variant].emplace(IdText(row[field]), ScoreOf(row)).second)
      throw InputError(variant, " has a score for the id ", Excerpt(row[field]), " already");
  });
  return by_task;
}

GradedSource Graded(const std::string& name, const TaskScores& scores, const Contenders& variants) {
  std::set<std::string> ids;
  for (const auto& [variant, by_id] : scores) {
    for (const auto& [id, score] : by_id) ids.insert(id);
    for (const auto& [other, contender] : variants) {
      if (contender == variants.at(variant) && !scores.contains(other))
        throw InputError("has scores for ", variant, ", and none for its other seed, ", other);
    }
  }
  GradedSource graded{{.kind = SourceKind::kTasks,
                       .name = name,
                       .description = Concat(ids.size(), " samples, scored by an outside grader"),
                       .ids = {ids.begin(), ids.end()}}};
  for (const auto& [variant, by_id] : scores) {
    for (const std::string& id : ids) {
      const auto found = by_id.find(id);
      if (found == by_id.end()) {
        throw InputError(variant, " has no score for the id ", Excerpt(id),
                         "; variants are compared on the same samples");
      }
      graded.by_variant[variant].push_back({found->second});
      graded.source.is_accuracy &= found->second >= 0 && found->second <= 1;
    }
  }
  return graded;
}

}  // namespace

std::vector<GradedSource> ReadGrades(const DataSpec& spec, const std::string& name,
                                     const Contenders& variants,
                                     const std::vector<SourceResult>& taken) {
  const std::vector<Path> logs = FindHarnessLogs(spec);
  const std::map<std::string, TaskScores> by_task =
      logs.empty() ? ReadByTask(spec, variants) : ReadHarnessLogs(logs, variants);
  std::vector<GradedSource> all;
  for (const auto& task : by_task) {
    const std::string own =
        PrintableText(by_task.size() > 1 || !logs.empty() ? name + "/" + task.first : name);
    for (const SourceResult& source : taken) {
      if (source.kind == SourceKind::kTasks && source.name == own) {
        throw InputError(spec, ": the run has scores called '", own,
                         "' already; rename the file, or give it a 'name' in the config");
      }
    }
    all.push_back(AtPlace(spec.path, [&] { return Graded(own, task.second, variants); }));
  }
  return all;
}

void AddGrades(const GradedSource& graded, Results& results) {
  results.sources.push_back(graded.source);
  for (VariantResult& variant : results.variants) {
    const auto found = graded.by_variant.find(variant.name);
    if (found != graded.by_variant.end()) variant.tasks[graded.source.name] = found->second;
  }
}

}  // namespace winnow
