#include "report/results/harness_logs.h"

#include <cmath>
#include <optional>
#include <set>

#include "io/error.h"
#include "io/file_name.h"
#include "io/glob.h"
#include "io/progress.h"
#include "io/python_json.h"
#include "io/readers/text_stream.h"

namespace winnow {
namespace {

constexpr std::string_view kLogPrefix = "samples_";

// One file samples_TASK_DATE.jsonl. Its date is as in 2026-01-31T12-00-00.123456.
struct Log {
  Path path;
  std::string task;
  std::string date;
};

std::optional<Log> LogAt(const Path& path) {
  const std::string stem = path.stem();
  const size_t split = stem.rfind('_');
  if (path.extension() != ".jsonl" || !stem.starts_with(kLogPrefix) || split < kLogPrefix.size())
    return std::nullopt;
  const std::string date = stem.substr(split + 1);
  if (date.find_first_not_of("0123456789-.") != std::string_view("2026-01-31").size() ||
      date.find('T') == date.npos) {
    return std::nullopt;
  }
  return Log{path, stem.substr(kLogPrefix.size(), split - kLogPrefix.size()), date};
}

std::string VariantOfLog(const Path& log, const Contenders& variants) {
  std::vector<std::string> names;
  for (const auto& [name, contender] : variants) names.push_back(name);
  const Path parent = absolute(log).lexically_normal().parent_path();
  for (const Path& folder : {parent, parent.parent_path()}) {  // the harness may add one itself
    for (const std::string& name : names) {
      if (folder.filename() == name || folder.filename() == FileNameFor(name)) return name;
    }
  }
  throw InputError(log, ": neither of the two folders above it has the name of a variant (",
                   Join(names), "); give lm_eval --output_path LOGS/VARIANT");
}

// Returns the summary that the harness writes beside its logs, with the same date, or else {}.
Json SummaryOfLog(const Log& log) {
  for (const Path& path : Glob(log.path.parent_path(), Concat("*_", log.date, ".json"))) {
    if (Json summary = ReadPythonJson(path); summary.is_object()) return summary;
  }
  return Json::object();
}

// Returns the outermost group that has the log's task, or else the task.
std::string GroupOfLog(const Log& log, const Json& summary) {
  const Json& groups = Member(summary, "group_subtasks");
  std::string name = log.task;
  for (size_t depth = 0; depth < groups.size(); ++depth) {
    for (const auto& group : groups.items()) {
      if (std::count(group.value().begin(), group.value().end(), name) > 0) name = group.key();
    }
  }
  return name;
}

// A log may have NaN, as Python writes it, so the usual reader of JSON Lines would refuse it.
void ForEachSample(const Path& path, const std::function<void(const Json&)>& consume) {
  TextStream stream(path);
  if (!stream.SkipBlankLines()) throw InputError(path, ": is empty");
  do {
    const size_t end = stream.EndOfLine();
    AtPlace(stream.place(), [&] { consume(ParsePythonJson(stream.window().substr(0, end))); });
    stream.Skip(end);
  } while (stream.SkipBlankLines());
}

// The hashes of a sample, in the first log that has it.
struct Asked {
  Path log;
  Json document;
  Json prompt;
};

class LogReader {
 public:
  void Read(const Log& log, const std::string& variant) {
    const Json summary = SummaryOfLog(log);
    const std::string group = GroupOfLog(log, summary);
    const auto lower_is_better = [&](const std::string& metric) {
      const auto place = Json::json_pointer("/higher_is_better") / log.task / metric;
      return summary.contains(place) && summary[place] == false;
    };
    ForEachSample(log.path, [&](const Json& sample) {
      const std::string id =
          Concat(group == log.task ? "" : log.task + "/", Get<int64_t>(sample, "doc_id"));
      CheckSameAsked(log, sample);
      const auto filter = Find<std::string>(sample, "filter").value_or("none");
      for (const std::string& metric : Get<std::vector<std::string>>(sample, "metrics")) {
        Add(Concat(group, ":", metric, filter == "none" ? "" : ":" + filter), variant, id,
            lower_is_better(metric) ? Json() : Member(sample, metric));
      }
    });
  }

  std::map<std::string, TaskScores> Finish(const Path& first_log) {
    for (const std::string& source : unusable_) by_source_.erase(source);
    if (by_source_.empty())
      throw InputError(
          first_log,
          ": has no metric that is one number for each sample, and for which higher is better");
    if (!unusable_.empty())
      Warn(
          "leaving out the metrics that are not one number for each sample, or for which lower is "
          "better: " +
          Join(unusable_));
    return std::move(by_source_);
  }

 private:
  // The variants are compared sample by sample, so all logs must mean the same by a number.
  void CheckSameAsked(const Log& log, const Json& sample) {
    const Asked now{log.path, Member(sample, "doc_hash"), Member(sample, "prompt_hash")};
    const Asked& first =
        asked_.try_emplace({log.task, Get<int64_t>(sample, "doc_id")}, now).first->second;
    if (first.document != now.document)
      throw InputError("its document is not the one with this doc_id in ", first.log);
    if (first.prompt != now.prompt && warned_.insert(log.path).second) {
      Warn(Concat(log.path, ": has other prompts than ", first.log,
                  ", as from other examples or another chat template"));
    }
  }

  void Add(const std::string& source, const std::string& variant, const std::string& id,
           const Json& value) {
    const double score = value.is_boolean()  ? static_cast<double>(value.get<bool>())
                         : value.is_number() ? value.get<double>()
                                             : NAN;
    if (!std::isfinite(score)) unusable_.insert(source);
    if (!by_source_[source][variant].emplace(id, score).second)
      throw InputError(source, " has a score for the sample ", id, " already");
  }

  std::map<std::string, TaskScores> by_source_;
  std::set<std::string> unusable_;
  std::map<std::pair<std::string, int64_t>, Asked> asked_;  // by task and doc_id
  std::set<Path> warned_;
};

}  // namespace

std::vector<Path> FindHarnessLogs(const DataSpec& spec) {
  std::error_code ignored;
  if (spec.held || spec.empty()) return {};
  std::vector<Path> files = std::filesystem::is_directory(spec.path, ignored)
                                ? Glob(spec.path, "**")
                            : IsGlob(spec.path) ? Glob("", spec.path)
                                                : std::vector<Path>{spec.path};
  std::erase_if(files, [](const Path& file) { return !LogAt(file); });
  return files;
}

std::map<std::string, TaskScores> ReadHarnessLogs(const std::vector<Path>& logs,
                                                  const Contenders& variants) {
  std::map<std::pair<std::string, std::string>, Log> newest;  // by variant and task
  for (const Path& path : logs) {
    Log log = LogAt(path).value();
    const auto [place, is_first] =
        newest.try_emplace({VariantOfLog(path, variants), log.task}, log);
    if (is_first) continue;
    if (log.date > place->second.date) std::swap(log, place->second);
    Warn(Concat(log.path, ": is left out, since there is a newer log of this task"));
  }
  LogReader reader;
  for (const auto& [key, log] : newest) reader.Read(log, key.first);
  return reader.Finish(logs.at(0));
}

}  // namespace winnow
