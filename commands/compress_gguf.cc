#include "commands/compress_gguf.h"

#include <numeric>

#include <absl/strings/match.h>

#include "checkpoint/gguf/gguf_cut.h"
#include "checkpoint/plan/plan_file.h"
#include "experiments/card/public_text.h"
#include "experiments/output_place.h"
#include "io/progress.h"

namespace winnow {
namespace {

constexpr const char* kThroughConverter =
    "apply it to the Hugging Face checkpoint with `winnow compress MODEL --plan FILE --out DIR`, "
    "and then run llama.cpp's `convert_hf_to_gguf.py DIR` and `llama-quantize`";

bool IsGgufName(const Path& path) {
  return absl::EndsWithIgnoreCase(path.string(), ".gguf") && !is_directory(path);
}

void CheckRequest(const CompressRequest& request) {
  if (!IsGgufName(request.model)) {
    throw InputError(request.out,
                     ": a GGUF file is cut only from another; give one as MODEL, or write a "
                     "folder and run llama.cpp's convert_hf_to_gguf.py on it");
  }
  if (request.plan.empty()) {
    throw InputError(request.model,
                     ": winnow cannot run a GGUF file, so it needs --plan; `winnow run` and "
                     "`winnow compress` write a winnow-plan.json for the Hugging Face checkpoint");
  }
  if (!request.refit.empty() || !request.data.data.empty() || !request.weights.empty() ||
      request.compact)
    throw InputError(
        request.model,
        ": a GGUF file is only cut, so --refit, --data, --weight and --layout compact have no use");
  if (!IsGgufName(request.out))
    throw InputError(request.out, ": --out must be a file whose name ends in .gguf");
}

// Returns as much of a config as a plan that computes no weights is checked against.
ModelConfig GgufShapeOf(const GgufModel& model) {
  ModelConfig config;
  config.path = model.parts[0].path;
  config.model_type = model.architecture;
  config.layers = model.layers;
  config.moe_layers = model.moe_layers;
  config.hidden = model.hidden;
  config.experts = model.experts;
  config.expert_width = model.expert_width;
  config.top_k = model.top_k;
  config.router.groups = model.groups;
  config.router.chosen_groups = model.chosen_groups;
  return config;
}

std::map<int, KeptSlots> SlotsOf(const Plan& plan, const GgufModel& model) {
  std::map<int, KeptSlots> kept;
  for (const int layer : model.moe_layers) {
    KeptSlots& own = kept[layer];
    if (const auto found = plan.layers.find(layer); found != plan.layers.end()) {
      for (const Slot& slot : found->second.slots) {
        own.router_rows.push_back(slot.router_row);
        own.experts.push_back(std::get<Copy>(found->second.experts[slot.expert]).source);
      }
    } else {
      own.experts.resize(model.experts);
      std::iota(own.experts.begin(), own.experts.end(), 0);
      own.router_rows = own.experts;
    }
    const auto& [first, slots] = *kept.begin();
    if (own.experts.size() != slots.experts.size()) {
      throw InputError("layer ", layer, " keeps ", own.experts.size(), " experts and layer ", first,
                       " keeps ", slots.experts.size(),
                       ", but a GGUF model has one count for all layers");
    }
  }
  return kept;
}

std::vector<Path> OutputFiles(const CompressRequest& request, const GgufModel& model) {
  std::vector<Path> files = GgufFilesOf(request.out);
  if (files.size() > 1 && files.size() != model.parts.size()) {
    throw InputError(request.out, ": names ", files.size(), " files, and the model has ",
                     model.parts.size(), "; name as many, or give a plain name to get one file");
  }
  for (const Path& file : files) {
    RequireNoModelChanges(file);
    if (exists(file))
      throw InputError(file, ": exists already; remove it, or choose another --out");
    CheckOutputFile(file, /*replace=*/false);
  }
  return files;
}

void WarnOfChanges(const GgufModel& model, int64_t slots) {
  if (model.mtp_layers > 0) {
    Warn(
        "dropping the layers for multi-token prediction, whose experts the plan does not cover; "
        "the result cannot draft tokens with them");
  }
  if (model.architecture == "llama4" && (model.experts == 128) != (slots == 128))
    Warn(
        "llama.cpp normalises Llama 4's queries and keys unless it has 128 experts, so this cut "
        "changes its attention");
}

}  // namespace

bool NamesGguf(const CompressRequest& request) {
  return IsGgufName(request.model) || IsGgufName(request.out);
}

Json CompressGguf(const CompressRequest& request, bool dry_run) {
  CheckRequest(request);
  const GgufModel model = GgufModel::Open(request.model);
  if (ComputesWeights(request.plan)) {
    throw InputError(request.plan,
                     ": merges, narrows or refits experts, and those of a GGUF file can only "
                     "be dropped; ",
                     kThroughConverter);
  }
  const Plan plan = ReadPlan(request.plan, GgufShapeOf(model));
  const auto kept = AtPlace(request.plan, [&] { return SlotsOf(plan, model); });
  const int64_t slots = std::ssize(kept.begin()->second.experts);
  const std::string method = AtPlace(request.plan, [&] {
    return PublicMethod(Find<std::string>(plan.provenance, "method").value_or("plan"));
  });
  std::optional<OutputClaim> claim;
  if (!dry_run) claim.emplace(request.out, "another command is writing this");
  const std::vector<Path> files = OutputFiles(request, model);
  const GgufCut cut =
      AtPlace(request.model, [&] { return GgufCut(model, kept, files.size() > 1, method); });
  const int64_t bytes = cut.Bytes();
  RequireFreeDisk(request.out, bytes, "the GGUF file");
  WarnOfChanges(model, slots);
  if (!dry_run) cut.Write(files);
  uintmax_t original_bytes = 0;
  for (const GgufPart& part : model.parts) original_bytes += file_size(part.path);
  return {{"checkpoint", files[0]},
          {"files", files.size()},
          {"method", method},
          {"layout", "gguf"},
          {"original_experts", model.experts},
          {"router_slots", slots},
          {"original_bytes", original_bytes},
          {"bytes", bytes}};
}

}  // namespace winnow
