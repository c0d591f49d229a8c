// Beside "stages", the ledger has "report", the hash of each file of the results and the report,
// and "unfinished", the files that a stage was about to create. A run that is killed may leave one
// of those written and not yet recorded.

#include "experiments/run_ledger.h"

#include <algorithm>

#include "io/atomic_output.h"
#include "io/hash.h"
#include "io/hash_cache.h"
#include "io/progress.h"

namespace winnow {
namespace {

constexpr int kFormat = 1;

Json ReadLedger(const Path& path) {
  Json ledger = ReadJson(path);
  AtPlace(path, [&] {
    CheckFormat(ledger, kFormat);
    Get<std::string>(ledger, "date");
    const Json& stages = Member(ledger, "stages");
    if (!stages.is_object()) throw InputError("'stages' is missing");
    for (const Json& stage : stages) Get<double>(stage, "seconds");
  });
  return ledger;
}

}  // namespace

Json HashOrNull(const Path& path) {
  return is_regular_file(path) ? Json(RememberedSha256(path)) : Json();
}

std::vector<std::string> FilesIn(const Path& folder) {
  std::vector<std::string> names;
  if (!std::filesystem::is_directory(folder)) return names;
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_directory())
      names.push_back(entry.path().lexically_relative(folder));
  }
  return names;
}

RunLedger::RunLedger(Path folder, const char* file)
    : folder_(std::move(folder)),
      file_(folder_ / file),
      stored_(exists(file_)),
      json_(stored_ ? ReadLedger(file_)
                    : Json({{"format", kFormat}, {"date", ""}, {"stages", Json::object()}})) {
  for (const char* key : {"report", "unfinished"}) {
    if (!json_[key].is_object()) json_[key] = Json::object();
  }
}

void RunLedger::Start(const std::string& date) {
  json_["date"] = date;
  stored_ = true;
  Save();
}

std::vector<std::string> RunLedger::Stages() const {
  std::vector<std::string> stages;
  for (const auto& stage : json_["stages"].items()) stages.push_back(stage.key());
  return stages;
}

std::vector<std::string> RunLedger::Reports() const {
  std::vector<std::string> files;
  for (const auto& file : json_["report"].items()) files.push_back(file.key());
  return files;
}

const Json& RunLedger::Recorded(const std::string& stage, const std::string& key) const {
  const Json& entry = Member(json_["stages"], stage);
  return entry.is_null() ? entry : Member(entry, key);
}

void RunLedger::Record(const std::string& stage, const Json& entry,
                       const std::vector<std::string>& files) {
  json_["stages"][stage] = entry;
  for (const std::string& file : files) json_["unfinished"].erase(file);
  Save();
}

void RunLedger::Amend(const std::string& stage, const std::string& key, const Json& value) {
  json_["stages"][stage][key] = value;
  Save();
}

void RunLedger::BeforeStage(const std::string& file, const Json& hash) {
  if (json_["unfinished"].contains(file)) return;
  if (const Json found = HashOrNull(folder_ / file); !found.is_null()) {
    if (found == hash) return;
    Keep(file, !hash.is_null());
  }
  json_["unfinished"][file] = true;
  Save();
}

void RunLedger::BeforeStage(const std::string& file, const std::string& folder,
                            const Json& hashes) {
  if (json_["unfinished"].contains(file)) return;
  std::vector<std::string> names = {file};
  for (const std::string& name : FilesIn(folder_ / folder)) names.push_back(Path(folder) / name);
  const auto changed = [&](const std::string& name) {
    return exists(folder_ / name) &&
           (!hashes.contains(name) || HashOrNull(folder_ / name) != hashes[name]);
  };
  if (std::ranges::any_of(names, changed)) {
    for (const std::string& name : names) {
      if (changed(name)) {
        Keep(name, hashes.contains(name));
      } else if (exists(folder_ / name)) {
        MoveToKept(name);
      }
    }
  }
  if (exists(folder_ / file)) return;
  json_["unfinished"][file] = true;
  Save();
}

void RunLedger::BeforeReport(const Path& path, std::string_view contents) {
  const std::string file = path.lexically_relative(folder_);
  const Json recorded = Member(json_["report"], file);
  const Json hash = Sha256(contents);
  if (const Json found = HashOrNull(path); !found.is_null() && found != recorded && found != hash) {
    Keep(file, !recorded.is_null());
  }
  if (contents.empty() || hash == recorded) return;
  json_["report"][file] = hash;
  Save();
}

void RunLedger::MoveToKept(const std::string& file) {
  for (int number = 1; kept_.empty(); ++number) {
    if (Path next = folder_ / "kept" / std::to_string(number); !exists(next)) kept_ = next;
  }
  create_directories((kept_ / file).parent_path());
  rename(folder_ / file, kept_ / file);
}

void RunLedger::Keep(const std::string& file, bool recorded) {
  MoveToKept(file);
  if (recorded) {
    Warn(Concat(folder_ / file, ": has changed since winnow wrote it, so it was moved to ",
                kept_ / file));
  } else if (!std::exchange(warned_of_unrecorded_, true)) {
    Warn(Concat(folder_, ": files that winnow has no record of writing, such as ", file,
                ", are moved to ", kept_, " before their names are used"));
  }
}

void RunLedger::Save() const {
  if (stored_) WriteFileAtomically(file_, DumpIndented(json_));
}

}  // namespace winnow
