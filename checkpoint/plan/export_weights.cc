#include "checkpoint/plan/export_weights.h"

#include "checkpoint/plan/draft.h"
#include "checkpoint/plan/mtp_plan.h"

namespace winnow {
namespace {

// Null unless a refit has begun the shards of this layout.
const Draft* BegunDraft(const Variant& variant, Layout layout) {
  const Draft* draft = variant.plan().draft.get();
  return draft != nullptr && draft->destination() == DestinationOf(layout) ? draft : nullptr;
}

// False unless the twin has the very same files, and the file system has hard links. The headers
// tell, since they hold the plan's hash.
bool LinkTwin(const Path& twin, const Blueprint& blueprint, const Metadata& metadata,
              const Path& folder) {
  return std::all_of(blueprint.files.begin(), blueprint.files.end(), [&](const auto& file) {
    if (twin.empty() || !exists(twin / file.name)) return false;
    std::string header;
    StreamFile(
        twin / file.name, [&](std::string_view piece) { header += piece; }, 0, file.header_bytes);
    if (header != SafetensorsHeader(file.specs, metadata)) return false;
    std::error_code unsupported;
    create_hard_link(twin / file.name, folder / file.name, unsupported);
    return !unsupported;
  });
}

void WriteIndex(const Variant& variant, Layout layout, const Blueprint& blueprint,
                const Path& folder) {
  if (blueprint.files.size() == 1) return;
  SortedJson weight_map;
  for (const auto& [name, start] : blueprint.starts)
    weight_map[name] = blueprint.files[start.file].name;
  const SortedJson index = {{"metadata",
                             {{"total_parameters", variant.Size(layout).parameters},
                              {"total_size", ExportedBytes(variant, layout)}}},
                            {"weight_map", weight_map}};
  const std::string stem = WeightsStem(layout == Layout::kCompact);
  WriteFileAtomically(folder / (stem + ".safetensors.index.json"), index.dump(2) + "\n");
}

}  // namespace

int64_t BytesToWrite(const Variant& variant, Layout layout) {
  if (const Draft* begun = BegunDraft(variant, layout)) return begun->BytesLeft();
  return variant.plan().twin.empty() ? ExportedBytes(variant, layout) : 0;
}

void WriteWeights(const Variant& variant, Layout layout, const Metadata& metadata,
                  const Path& folder, int64_t memory) {
  if (const Draft* begun = BegunDraft(variant, layout)) {
    begun->Finish(variant, metadata, memory);
    WriteIndex(variant, layout, begun->blueprint(), folder);
    return begun->LinkInto(folder);
  }
  const Draft draft(variant, DestinationOf(layout), folder, metadata);
  if (!LinkTwin(variant.plan().twin, draft.blueprint(), metadata, folder)) {
    RequireFreeDisk(folder, ExportedBytes(variant, layout), "the checkpoint");
    draft.Create();
    draft.Finish(variant, metadata, memory);
  }
  WriteIndex(variant, layout, draft.blueprint(), folder);
}

}  // namespace winnow
