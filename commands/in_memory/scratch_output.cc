#include "commands/in_memory/scratch_output.h"

#include "io/hash.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

void RemoveAbandonedWork(const Path& folder) {
  const auto oldest = fs::file_time_type::clock::now() - std::chrono::weeks(1);
  for (const Path& path : std::vector<Path>(fs::directory_iterator(folder), {})) {
    std::error_code error;  // another process may be removing it too
    const bool is_work = path.extension() == ".resume" || path.extension() == ".partial";
    if (is_work && fs::last_write_time(path, error) < oldest && !error) fs::remove_all(path, error);
  }
}

}  // namespace

ScratchOutput::ScratchOutput(const OpenModel& model, const std::string& kind, uint64_t seed,
                             const Json& inputs, const std::function<Json()>& slow_inputs) {
  create_directories(model.scratch());
  RemoveAbandonedWork(model.scratch());
  const auto all = [=] {
    Json json = inputs;
    if (model.plan()) json["the variant"] = model.Fingerprint();
    if (slow_inputs) json.update(slow_inputs());
    return json;
  };
  const Json identity = {model.named().name(), DtypeName(model.named().runtime().arithmetic()),
                         model.plan() ? model.plan()->provenance : Json(), seed, inputs};
  const std::string name = Concat(kind, "-", Sha256(DumpLine(identity)).substr(0, 16));
  // Another process may be doing the very same work.
  for (int copy = 0; !output_; ++copy) {
    path_ = model.scratch() / Concat(name, "-", copy);
    try {
      output_.emplace(path_, model.named(), Settings{.seed = seed}, all);
    } catch (const OutputBusy&) {
      continue;
    }
  }
}

ScratchOutput::~ScratchOutput() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace winnow
