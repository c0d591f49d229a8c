#include "commands/compression_card.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "calibration/plugins.h"
#include "experiments/card/public_text.h"
#include "experiments/opened_experiment.h"
#include "experiments/run_ledger.h"
#include "io/file_name.h"
#include "io/progress.h"
#include "strategy/load_plugin.h"
#include "text/data_files.h"

namespace winnow {
namespace {

// The words of a command, to which a flag is added only if it has a value.
struct Words {
  void Add(const std::string& flag, const std::string& value) {
    if (!value.empty()) all.insert(all.end(), {flag, value});
  }
  void Add(const std::string& flag, int64_t count) { Add(flag, count > 0 ? Concat(count) : ""); }

  std::vector<std::string> all;
};

void AddData(const DataOptions& options, const Settings& settings, Words& words) {
  if (options.data.empty()) return;
  words.all.emplace_back("--data");
  for (const std::string& data : PublicDataNames(options.data)) words.all.push_back(data);
  const DataSpec& reading = options.reading;
  words.Add("--subset", reading.subset);
  words.Add("--split", reading.split);
  words.Add("--format", reading.format);
  for (const auto& [field, column] : reading.fields)
    words.Add("--field", Concat(field, "=", column));
  words.Add("--first", reading.first);
  words.Add("--samples", options.samples);
  words.Add("--max-length", options.max_length);
  if (options.pack) words.all.emplace_back("--pack");
  words.Add("--date", settings.date.empty() ? Today() : settings.date);
  for (const auto& [name, value] : settings.template_args.items())
    words.Add("--template-arg", Concat(name, "=", DumpLine(value)));
}

std::string CommandOf(const CompressRequest& request, const Settings& settings, NamedModel& model) {
  Words words{{"winnow"}};
  if (std::ranges::any_of(PluginFiles(), IsPythonPlugin))
    words.all = {"python", "-m", "winnow_moe"};
  words.all.insert(words.all.end(), {"compress", PublicModelName(request.model)});
  words.Add("--method", PublicMethod(request.method));
  words.Add("--plan", request.plan.filename().string());
  words.Add("--ratio", request.ratio);
  words.Add("--size", request.size);
  words.Add("--keep", request.keep.value_or(0));
  for (const std::string& file :
       PublicDataNames({request.statistics.begin(), request.statistics.end()}))
    words.Add("--stats", file);
  AddData(request.data, settings, words);
  for (const std::string& weight : request.weights) words.Add("--weight", weight);
  for (const std::string& option : request.refit) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(option, '=');
    words.all.push_back("--" + absl::StrReplaceAll(parts.first, {{"_", "-"}}));
    if (parts.first != "refit") words.all.push_back(parts.second);
  }
  for (const Path& file : PluginFiles()) words.Add("--plugin", file.filename().string());
  words.Add("--seed", Concat(settings.seed.value_or(0)));
  if (!request.data.data.empty()) words.Add("--dtype", DtypeName(model.runtime().arithmetic()));
  if (request.drop_mtp) words.all.emplace_back("--drop-mtp");
  words.Add("--layout", request.compact ? "compact" : "");
  words.Add("--out", "again");
  return ShellCommand(words.all);
}

// Has nothing unless the plan lies in a finished run, which made it for this model and measured it.
CardSections SectionsOfPlan(const Path& given, NamedModel& model) {
  const Path plan = RealPath(given);
  const Path run = plan.parent_path().parent_path().parent_path();
  if (!exists(run / kLedgerFile) || !exists(run / kResultsFile)) return {};
  const Json hashes = RunLedger(run).Recorded(plan.lexically_relative(run), "contents");
  if (!hashes.is_array() || hashes.empty() || hashes[0] != HashOrNull(plan) ||
      Member(ReadJson(plan), "model_fingerprint") != model.checkpoint()->Fingerprint()) {
    return {};
  }
  const Results results = ReadResults(run);
  for (const VariantResult& variant : results.variants) {
    if (variant.kind == VariantKind::kCompressed &&
        FileNameFor(variant.name) == plan.parent_path().filename())
      return SectionsOfRun(Analysis(results), variant.name);
  }
  return {};
}

}  // namespace

CardSections SectionsOf(const CompressRequest& request, const Settings& settings,
                        NamedModel& model) {
  if (request.plan.empty() || !request.refit.empty())
    return {"This command made it:\n\n" + CodeBlock("sh", CommandOf(request, settings, model))};
  try {
    return SectionsOfPlan(request.plan, model);
  } catch (const InputError& error) {
    Warn(Concat(error.what(), "; so the model card has no results"));
    return {};
  }
}

}  // namespace winnow
