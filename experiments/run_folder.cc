#include "experiments/run_folder.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "distributed/ranks.h"
#include "experiments/stage_inputs.h"
#include "io/atomic_output.h"
#include "io/hash.h"
#include "io/progress.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

// A checkpoint's entry in the ledger. "contents" has the size of each file of weights and the hash
// of each other file. "weights" has the hashes of the former, which older ledgers lack.
Json DescribeCheckpoint(const Path& folder) {
  const std::vector<std::string> names = FilesIn(folder);
  std::vector<Json> hashes(names.size());
  Progress progress("fingerprinting the checkpoint", std::ssize(names));
  ParallelFor(std::ssize(names), [&](int64_t i) {
    hashes[i] = HashOrNull(folder / names[i]);
    progress.Advance();
  });
  Json entry = {{"contents", Json::object()}, {"weights", Json::object()}};
  for (size_t i = 0; i < names.size(); ++i) {
    const Path file = folder / names[i];
    const bool weights = fs::is_regular_file(file) && file.extension() == ".safetensors";
    entry["contents"][names[i]] = weights ? Json(fs::file_size(file)) : hashes[i];
    if (weights) entry["weights"][names[i]] = hashes[i];
  }
  return entry;
}

// Whether no file is missing and the weights have their sizes. The user may have done anything
// else.
bool IsWhole(const Path& folder, const Json& contents) {
  bool whole = contents.is_object();
  for (const auto& [name, value] : contents.items()) {
    whole = whole && fs::is_regular_file(folder / name) &&
            (!value.is_number() || value == fs::file_size(folder / name));
  }
  return whole;
}

// Throws an InputError unless removing the checkpoint loses nothing of the user's.
void RequireAsWritten(const Path& folder, const Json& contents, const Json& weights,
                      const std::function<bool(const Path&)>& can_be_made_again) {
  if (FilesIn(folder).empty()) return;
  const Json found = DescribeCheckpoint(folder);
  const auto require_same = [&](const Json& files, const Json& recorded) {
    for (const auto& file : files.items()) {
      if (recorded.contains(file.key()) && recorded[file.key()] == file.value()) continue;
      throw InputError(folder, ": must be written again, but its file ", file.key(),
                       " is not as this run wrote it; move that away");
    }
  };
  require_same(found["contents"], contents);
  if (weights.is_object()) return require_same(found["weights"], weights);
  if (!found["weights"].empty() && !can_be_made_again(folder)) {
    throw InputError(folder, ": must be written again, but its weights may have been changed: the ",
                     "run has no hash of them, and cannot make the same again; move the folder ",
                     "away, or remove it");
  }
}

double Timed(const RunFolder::Produce& produce, const Path& path) {
  const auto start = std::chrono::steady_clock::now();
  produce(path);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

std::string RunFolder::Check(const Path& path) {
  if (!exists(path / kLedgerFile)) CheckOutputFolder(path);
  return RunLedger(path).date();
}

RunFolder::RunFolder(const Path& path, const std::string& date, Json common)
    : path_(path), common_(std::move(common)) {
  RequireSameWork(path, [&] { return std::pair(common_, Json(date)); });
  OnLead([&] {
    Check(path);
    fs::create_directories(path);
    claim_.emplace(path, "another run is using this folder");
    RemoveStagedLeftovers(path);
    ledger_.emplace(path).Start(date);
  });
  AwaitFile(path / kLedgerFile);
}

std::string RunFolder::Output(const std::string& output, const Json& inputs, const Produce& produce,
                              const OutputOptions& options) {
  const auto contents = [&] {
    return Json::array({HashOrNull(path_ / output), HashOrNull(path_ / options.companion)});
  };
  const auto held = [&](const std::string& part) {
    const Json& parts = Recorded(output, "parts");
    return std::find(parts.begin(), parts.end(), part) != parts.end();
  };
  const std::string fingerprint = Fingerprint(output, inputs);
  RequireSameWork(output, [&] { return std::pair(common_, Json::array({inputs, options.parts})); });
  const bool reused = FromLead([&] {
    return Reuse(output, fingerprint,
                 Recorded(output, "contents") == contents() && FolderIsIntact(output) &&
                     std::all_of(options.parts.begin(), options.parts.end(), held));
  });
  if (!reused) {
    std::vector<std::string> files = {output};
    if (!options.companion.empty()) files.push_back(options.companion);
    OnLead([&] {
      const Json hashes = RecordedFiles(output, options);
      if (!options.folder.empty()) return ledger_->BeforeStage(output, options.folder, hashes);
      for (const std::string& file : files) ledger_->BeforeStage(file, Member(hashes, file));
    });
    Json named = inputs.is_object() ? inputs : Json{{"the data or the settings", inputs}};
    named["the statistics wanted"] = options.parts;
    named.update(common_);
    savepoint_ = {HiddenPath(path_, ".resume"), [named] { return named; }, output};
    const double seconds = Timed(produce, path_ / output);
    const std::set<std::string> fallbacks = FallbacksOfAllRanks();
    if (IsLead()) {
      Json entry = {{"fingerprint", fingerprint}, {"contents", contents()}};
      if (!options.parts.empty()) entry["parts"] = options.parts;
      if (!options.folder.empty()) {
        for (const std::string& name : FilesIn(path_ / options.folder)) {
          const std::string file = Path(options.folder) / name;
          if (file != options.companion) entry["folder"][file] = HashOrNull(path_ / file);
        }
      }
      Record(output, entry, seconds, fallbacks, files);
    }
    std::exchange(savepoint_, {}).Clear();
  }
  const Json hashes = FromLead([&] { return Recorded(output, "contents"); });
  AwaitFile(path_ / output);
  if (!hashes[1].is_null()) AwaitFile(path_ / options.companion);
  return Sha256(DumpLine(hashes));
}

void RunFolder::OutputFolder(const std::string& output, const Json& inputs, const Produce& produce,
                             const std::function<bool(const Path&)>& can_be_made_again) {
  const Path path = path_ / output;
  const std::string fingerprint = Fingerprint(output, inputs);
  if (Reuse(output, fingerprint, IsWhole(path, Recorded(output, "contents")))) return;
  RequireAsWritten(path, Recorded(output, "contents"), Recorded(output, "weights"),
                   can_be_made_again);
  if (fs::is_directory(path)) fs::remove_all(path);
  // It is in the ledger before it is in its place, so that a folder there is never of unknown
  // origin.
  Staging staging(path);
  const double seconds = Timed(produce, staging.path());
  Json entry = DescribeCheckpoint(staging.path());
  entry["fingerprint"] = fingerprint;
  Record(output, entry, seconds, FallbacksOfAllRanks());
  staging.Commit();
}

bool RunFolder::Revise(const std::string& output, const std::string& name,
                       const std::string& contents) {
  const Path path = path_ / output / name;
  const Json found = HashOrNull(path);
  const Json hash = Sha256(contents);
  Json files = Recorded(output, "contents");
  if (found != hash) {
    if (found != Member(files, name)) return false;
    WriteFileAtomically(path, contents);
  }
  files[name] = hash;
  ledger_->Amend(output, "contents", files);
  return true;
}

std::string RunFolder::RecordedHash(const std::string& output) const {
  return Sha256(DumpLine(Recorded(output, "contents")));
}

void RunFolder::RequireReplaceable(const std::string& output) const {
  RequireAsWritten(path_ / output, Recorded(output, "contents"), Recorded(output, "weights"),
                   [](const Path& /*folder*/) { return true; });
}

void RunFolder::RemoveIfAsWritten(const std::string& output) const {
  const Json found = DescribeCheckpoint(path_ / output);
  const auto same = [&](const char* key) {
    return SortedJson(found[key]) == SortedJson(Recorded(output, key));
  };
  if (same("contents") && same("weights")) fs::remove_all(path_ / output);
}

void RunFolder::Finish() const { DiscardSavedWork(HiddenPath(path_, ".resume")); }

std::vector<std::string> RunFolder::Leftovers() const {
  std::vector<std::string> leftovers;
  for (const std::string& output : ledger_->Stages()) {
    if (!visited_.contains(output) && exists(path_ / output)) leftovers.push_back(output);
  }
  return leftovers;
}

Json RunFolder::RecordedFiles(const std::string& output, const OutputOptions& options) const {
  Json files = Json::object();
  if (const Json& folder = Recorded(output, "folder"); folder.is_object()) files = folder;
  if (const Json& hashes = Recorded(output, "contents"); hashes.is_array() && hashes.size() == 2) {
    files[output] = hashes[0];
    if (!hashes[1].is_null()) files[options.companion] = hashes[1];
  }
  return files;
}

bool RunFolder::FolderIsIntact(const std::string& output) const {
  for (const auto& file : Recorded(output, "folder").items()) {
    const Json found = HashOrNull(path_ / file.key());
    if (found.is_null())
      Warn(Concat(path_ / output, ": making it again, since ", file.key(), " is missing"));
    if (found != file.value()) return false;
  }
  return true;
}

bool RunFolder::Reuse(const std::string& output, const std::string& fingerprint, bool intact) {
  visited_.insert(output);
  if (!intact || Recorded(output, "fingerprint") != fingerprint) return false;
  timings_.push_back({output, As<double>(Recorded(output, "seconds"), "seconds"), true});
  for (const Json& kernel : Recorded(output, "kernel_fallbacks")) {
    fallbacks_.insert(As<std::string>(kernel, "kernel_fallbacks"));
  }
  return true;
}

void RunFolder::Record(const std::string& output, Json entry, double seconds,
                       const std::set<std::string>& fallbacks,
                       const std::vector<std::string>& files) {
  timings_.push_back({output, std::round(seconds * 100) / 100});
  entry["seconds"] = timings_.back().seconds;
  for (const std::string& kernel : fallbacks) {
    entry["kernel_fallbacks"].push_back(kernel);
    fallbacks_.insert(kernel);
  }
  ledger_->Record(output, entry, files);
}

std::string RunFolder::Fingerprint(const std::string& output, const Json& inputs) const {
  return Sha256(DumpLine(Json::array({common_, output, inputs})));
}

}  // namespace winnow
