#include "experiments/output_place.h"

#include <array>

#include <absl/strings/str_cat.h>

#include "calibration/plugins.h"
#include "checkpoint/format/model_folder.h"
#include "experiments/opened_experiment.h"
#include "text/data_files.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

// What a run writes at the top of its folder.
constexpr std::array kRunFiles = {"results.json",          "results.csv",     "differences.csv",
                                  "completions.csv",       "depth.csv",       "marks.csv",
                                  "report.html",           "winnow-run.json", kResolvedConfigFile,
                                  "statistics.safetensors"};
// A file of each kind that it writes further down, for a glob to be tried on.
constexpr std::array kRunExamples = {"figures/quality.csv",
                                     "data/held-out/self.jsonl",
                                     "variants/name/winnow-plan.json",
                                     "variants/name/choices/source.jsonl",
                                     "variants/name/prompts/source/generations.jsonl",
                                     "checkpoints/name/config.json"};

// A file that a command reads.
struct Read {
  Path file;  // its real path
  std::string role;
};

// The files of a model's folder that are loaded. They may be links to anywhere.
void AddModelFiles(const Path& folder, std::vector<Read>& reads) {
  const std::string role = Concat("part of the model ", folder);
  const LoadedNames names(folder);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (!names.Contains(entry.path().filename())) continue;
    reads.push_back({RealPath(entry), role});
    for (const auto& below : fs::recursive_directory_iterator(entry, ignored))
      reads.push_back({RealPath(below), role});
  }
}

// Once the `planned` files are there too.
std::vector<Read> ReadsOf(const CommandInputs& inputs, const std::vector<Path>& planned) {
  std::vector<Read> reads;
  for (const std::string& model : inputs.models) {
    if (!model.empty()) AddModelFiles(model, reads);
  }
  for (const Path& file : inputs.files) {
    if (!file.empty()) reads.push_back({RealPath(file), Concat("the input ", file)});
  }
  for (const Path& file : PluginFiles())
    reads.push_back({RealPath(file), Concat("the plugin ", file)});
  for (const DataSpec& spec : inputs.data) {
    if (IsSelf(spec.path)) continue;
    for (const Path& file : ReachOfData(spec, planned))
      reads.push_back({file, Concat("data, given as ", spec)});
  }
  return reads;
}

bool IsWithin(const Path& path, const Path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

CommandInputs FilesReadBy(const Experiment& experiment) {
  CommandInputs inputs;
  inputs.models.push_back(experiment.model);
  for (const auto* sources : {&experiment.calibration, &experiment.prompts, &experiment.text}) {
    for (const SourceSpec& source : *sources)
      inputs.data.insert(inputs.data.end(), {source.data, source.prompts});
  }
  for (const ChoiceSpec& spec : experiment.choices) inputs.data.push_back(spec.source.data);
  for (const TaskSpec& spec : experiment.tasks)
    inputs.data.insert(inputs.data.end(), {spec.source.data, spec.format.examples});
  for (const SourceSpec& spec : experiment.scores) inputs.data.push_back(spec.data);
  for (const OutsideSpec& spec : experiment.compare) {
    inputs.models.push_back(spec.model);
    inputs.files.push_back(spec.plan);
    inputs.data.push_back(spec.generations);
  }
  if (const std::optional<DepthSpec>& depth = experiment.depth) {
    inputs.data.insert(inputs.data.end(), depth->files.begin(), depth->files.end());
    inputs.data.push_back(depth->scores);
    if (Path(depth->judge).is_absolute()) inputs.models.push_back(depth->judge);
  }
  return inputs;
}

// The real paths of the files and folders that a run fills.
std::vector<Path> PlacesOfRun(const Path& folder, const Experiment& experiment) {
  std::vector<Path> places(kRunFiles.begin(), kRunFiles.end());
  places.insert(places.end(), {kCheckpointsFolder, kVariantsFolder, "figures", "tables",
                               "data/held-out", "data/calibration"});
  for (const uint64_t seed : experiment.seeds)
    places.emplace_back(absl::StrCat("data/calibration-seed", seed));
  for (Path& place : places) place = RealPath(folder / place);
  return places;
}

}  // namespace

void RequireNoModelChanges(const Path& out) {
  if (out.empty()) return;
  const Path real = RealPath(out);
  std::error_code ignored;
  if (real.parent_path().filename() == "blobs" &&
      is_directory(real.parent_path().parent_path() / "snapshots", ignored)) {
    throw InputError(out, ": is a file of the Hugging Face cache; choose another --out");
  }
  // The first is the name as it stands in its folder, where it may be a link.
  for (const Path& whole : {RealPath(absolute(out).parent_path()) / out.filename(), real}) {
    for (Path path = whole; path.has_relative_path(); path = path.parent_path()) {
      if (!LoadedNames(path.parent_path()).Contains(path.filename())) continue;
      throw InputError(out, ": writing this would change the model in ", path.parent_path(),
                       ", where loaders look for ", path.filename(), "; choose another --out");
    }
  }
}

void RequireUnread(const Path& out, const std::vector<Path>& written, const CommandInputs& inputs) {
  for (const Read& read : ReadsOf(inputs, written)) {
    for (const Path& file : written) {
      std::error_code ignored;
      if (equivalent(read.file, file, ignored)) {
        throw InputError(out, ": writing this would replace ", read.role, "; choose another --out");
      }
      if (read.file == file) {
        throw InputError(out, ": the next command would read this output as ", read.role,
                         "; choose an --out outside that");
      }
    }
  }
}

void CheckRunPlace(const Path& folder, const Path& config, const Experiment& experiment) {
  RequireNoModelChanges(folder);
  CommandInputs inputs = FilesReadBy(experiment);
  // A run may be repeated from its resolved config, which it then leaves alone.
  if (RealPath(config) != RealPath(folder / kResolvedConfigFile)) inputs.files.push_back(config);
  std::vector<Path> planned(kRunFiles.begin(), kRunFiles.end());
  planned.insert(planned.end(), kRunExamples.begin(), kRunExamples.end());
  for (Path& file : planned) file = RealPath(folder / file);
  const std::vector<Path> places = PlacesOfRun(folder, experiment);
  for (const Read& read : ReadsOf(inputs, planned)) {
    const auto holds = [&](const Path& place) { return IsWithin(read.file, place); };
    if (std::ranges::none_of(places, holds)) continue;
    if (exists(read.file)) {
      throw InputError(read.file, ": is ", read.role, ", and lies where this run writes; keep ",
                       "the inputs elsewhere, or give the run another --out");
    }
    throw InputError(folder, ": the next run would read this one's files as ", read.role,
                     "; give the run another --out, outside that");
  }
}

}  // namespace winnow
