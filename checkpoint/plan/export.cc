#include "checkpoint/plan/export.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "checkpoint/format/model_folder.h"
#include "checkpoint/plan/export_weights.h"
#include "checkpoint/plan/mtp_plan.h"
#include "checkpoint/plan/plan_file.h"
#include "io/progress.h"
#include "io/python_json.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

void WriteConfig(const Variant& variant, Layout layout, const Path& folder) {
  SlotMaps slots;
  int experts = 0;  // in the fullest layer
  for (const auto& [layer, plan] : variant.plan().layers) {
    for (const Slot& slot : plan.slots) slots[layer].push_back(slot.expert);
    experts = std::max(experts, static_cast<int>(plan.slots.size()));
  }
  if (layout == Layout::kStock) slots.clear();
  Json config = ExportedConfig(variant.checkpoint().config(), experts, variant.width(), slots,
                               MtpExport(variant).kept);
  config.erase(kNamedWeightsKey);  // the export's weights have the usual names
  WriteFileAtomically(folder / "config.json", DumpPythonJson(config, /*indent=*/2) + "\n");
}

void WriteAll(const Variant& variant, Layout layout, const Path& folder, int64_t memory) {
  const Checkpoint& source = variant.checkpoint();
  fs::create_directory(folder);
  WriteConfig(variant, layout, folder);
  const Path card = CardIn(source.folder());
  for (const Path& name : SideFiles(source.folder())) {  // their contents: a hub cache holds links
    AtomicFile copy(folder /
                    (name == card.filename() ? Path(KeptCardName(source.folder())) : name));
    StreamFile(source.folder() / name, [&](std::string_view piece) { copy.Write(piece); });
    copy.Commit();
  }
  Metadata metadata = WritePlan(variant.plan(), source.config(), folder, FittedIn::kCheckpoint);
  metadata["format"] = "pt";
  WriteWeights(variant, layout, metadata, folder, memory);
}

void TellOfDroppedMtp(const Variant& variant) {
  const Checkpoint& source = variant.checkpoint();
  const MtpExport mtp(variant);
  if (!mtp.why_dropped.empty()) {
    const std::string text = absl::StrCat("dropping the ", source.inventory().mtp.size(),
                                          " tensors of multi-token prediction, ", mtp.why_dropped,
                                          "; the export cannot draft tokens with them",
                                          source.config().model_type.starts_with("qwen")
                                              ? ", and llama.cpp's converter needs --no-mtp"
                                              : "");
    variant.plan().mtp.drop ? Note(text) : Warn(text);
  } else if (!mtp.kept && source.config().mtp_layers > 0) {
    Note(
        "the config promises layers for multi-token prediction that the weights lack; the export's "
        "has 0");
  }
}

}  // namespace

Path CardIn(const Path& source) {
  for (const Path& name : SideFiles(source)) {
    if (absl::EqualsIgnoreCase(name.string(), kCardFile)) return source / name;
  }
  return {};
}

std::string KeptCardName(const Path& source) {
  std::string name = "ORIGINAL_README.md";
  for (int number = 2; exists(source / name); ++number)
    name = absl::StrCat("ORIGINAL_README-", number, ".md");
  return name;
}

void Export(const Variant& variant, Layout layout, const Path& folder, const Runtime& runtime,
            const std::string& card) {
  const Checkpoint& source = variant.checkpoint();
  source.config().RequireExperts();
  if (layout == Layout::kStock) RequireStockLayoutFits(variant.plan(), source.config());
  CheckOutputFolder(folder);
  RequireFreeDisk(folder, BytesToWrite(variant, layout), "the checkpoint");
  RequireHostMemory(variant.Computes() ? MergeBytes(source.config()) : 0, runtime,
                    "writing the checkpoint");
  TellOfDroppedMtp(variant);
  Staging staging(folder);
  AtPlace(folder, [&] { WriteAll(variant, layout, staging.path(), HostMemory(runtime)); });
  if (!card.empty()) WriteFileAtomically(staging.path() / kCardFile, card);
  staging.Commit(/*last=*/"config.json");
}

}  // namespace winnow
