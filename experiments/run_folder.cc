#include "experiments/run_folder.h"

#include <fcntl.h>

#include <chrono>
#include <cmath>
#include <map>

#include "io/atomic_output.h"
#include "io/hash.h"
#include "ops/kernel_check.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 1;
constexpr const char* kLedger = "winnow-run.json";

Json ReadLedger(const Path& folder) {
  const Path path = folder / kLedger;
  if (!exists(path)) return {{"format", kFormat}, {"date", ""}, {"stages", Json::object()}};
  Json ledger = ReadJson(path);
  AtPlace(path, [&] {
    CheckFormat(ledger, kFormat);
    Get<std::string>(ledger, "date");
    const Json& stages = Member(ledger, "stages");
    if (!stages.is_object()) throw InputError("'stages' is missing");
    for (const Json& stage : stages) Member(stage, "contents");
  });
  return ledger;
}

// A file's hash; the size of each file below a folder, which holds a checkpoint; or null.
Json Contents(const Path& path) {
  if (fs::is_regular_file(path)) return Sha256OfFile(path);
  if (!fs::is_directory(path)) return nullptr;
  std::map<std::string, uintmax_t> sizes;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.is_regular_file()) sizes[entry.path().lexically_relative(path)] = entry.file_size();
  }
  return sizes;
}

// Files that the user has added to a folder do not make it stale.
bool Intact(const Json& recorded, const Json& found) {
  if (!recorded.is_object() || !found.is_object()) return !found.is_null() && recorded == found;
  for (const auto& [name, size] : recorded.items()) {
    if (Member(found, name) != size) return false;
  }
  return true;
}

}  // namespace

std::string RunFolder::Check(const Path& path) {
  if (!exists(path / kLedger)) CheckOutputFolder(path);
  return ReadLedger(path)["date"];
}

RunFolder::RunFolder(const Path& path, const std::string& date, Json common)
    : path_(path), common_(std::move(common)) {
  Check(path);
  fs::create_directories(path);
  if (!lock_.emplace(path, O_RDONLY | O_DIRECTORY).Lock(/*wait=*/false)) {
    throw InputError(path, ": another run is using this folder");
  }
  RemoveStagedLeftovers(path);
  ledger_ = ReadLedger(path);
  ledger_["date"] = date;
  SaveLedger();
}

std::string RunFolder::Stage(const std::string& output, const Json& inputs,
                             const std::function<void(const Path&)>& produce) {
  const Path path = path_ / output;
  const std::string fingerprint = Sha256(DumpLine(Json::array({common_, output, inputs})));
  Json& stages = ledger_["stages"];
  if (stages.contains(output) && Member(stages[output], "fingerprint") == fingerprint &&
      Intact(Member(stages[output], "contents"), Contents(path))) {
    ++reused_;
  } else {
    if (fs::is_directory(path)) RemoveOwnFolder(output);
    // An entry without a fingerprint marks an output that is being made.
    stages[output] = Json::object();
    SaveLedger();
    const auto start = std::chrono::steady_clock::now();
    produce(path);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    stages[output] = {{"fingerprint", fingerprint},
                      {"contents", Contents(path)},
                      {"seconds", std::round(taken.count() * 100) / 100}};
    if (!KernelFallbacks().empty()) stages[output]["kernel_fallbacks"] = KernelFallbacks();
    SaveLedger();
  }
  for (const Json& kernel : Member(stages[output], "kernel_fallbacks")) {
    fallbacks_.insert(As<std::string>(kernel, "kernel_fallbacks"));
  }
  return Sha256(DumpLine(stages[output]["contents"]));
}

void RunFolder::RemoveOwnFolder(const std::string& output) {
  const Path path = path_ / output;
  const Json& entry = Member(ledger_["stages"], output);
  const bool interrupted = entry.is_object() && entry.empty();
  const Json found = Contents(path);
  for (const auto& [name, size] : found.items()) {
    if (!interrupted && (entry.is_null() || !Member(entry, "contents").contains(name))) {
      throw InputError(path, ": must be written again, but holds ", name,
                       ", which this run did not write; move that away");
    }
  }
  fs::remove_all(path);
}

void RunFolder::SaveLedger() const { WriteFileAtomically(path_ / kLedger, DumpIndented(ledger_)); }

}  // namespace winnow
