#include "commands/check_output.h"

#include "checkpoint/format/side_files.h"
#include "checkpoint/plan/plan_file.h"
#include "experiments/output_place.h"
#include "io/atomic_output.h"
#include "text/data_files.h"

namespace winnow {
namespace {

void CheckFile(const Path& out, bool force, const CommandInputs& inputs) {
  RequireNoModelChanges(out);
  RequireUnread(out, {RealPath(out)}, inputs);
  CheckOutputFile(out, force);
}

std::vector<DataSpec> SpecsOf(const DataOptions& options) {
  std::vector<DataSpec> specs;
  for (const std::string& path : options.data) specs.emplace_back(options.reading).path = path;
  return specs;
}

}  // namespace

void CheckOutput(const CalibrateRequest& request) {
  CheckFile(request.out, request.force, {{request.model}, SpecsOf(request.data)});
}

void CheckOutput(const GenerateRequest& request) {
  CheckFile(request.out, request.force, {{request.model}, {request.prompts}});
}

void CheckOutput(const ScoreRequest& request) {
  CheckFile(request.out, request.force, {{request.model, request.reference}, {request.data}});
}

// The folder is new or empty, so it holds no input yet.
void CheckOutput(const CompressRequest& request) {
  RequireNoModelChanges(request.out);
  CheckOutputFolder(request.out);
  std::error_code ignored;
  std::set<Path> names = std::filesystem::is_directory(request.model, ignored)
                             ? SideFiles(request.model)
                             : std::set<Path>{"tokenizer.json", "merges.txt"};
  names.insert({"config.json", kPlanFile, "README.md", "model.safetensors"});
  std::vector<Path> written;
  written.reserve(names.size());
  for (const Path& name : names) written.push_back(RealPath(request.out) / name);
  RequireUnread(request.out, written, {{}, SpecsOf(request.data)});
}

}  // namespace winnow
