#include "checkpoint/export.h"

#include <functional>

#include <absl/strings/str_format.h>

#include "checkpoint/plan_file.h"
#include "io/progress.h"
#include "io/units.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

// A tensor to write, as pieces that follow one another.
struct Output {
  TensorSpec spec;
  std::vector<std::function<Tensor()>> pieces;
};
// By the index of the source's shard.
using Outputs = std::map<int, std::vector<Output>>;

// The stock layout repeats a blend in each of its slots; this computes it once.
class SliceCache {
 public:
  explicit SliceCache(const Variant& variant) : variant_(variant) {}

  Tensor Get(int layer, int expert, const ExpertTensor& tensor) {
    if (layer != layer_ || &tensor != tensor_) slices_.clear();
    layer_ = layer;
    tensor_ = &tensor;
    Tensor& slice = slices_[expert];
    if (!slice.defined()) slice = variant_.ExpertSlice(layer, expert, tensor);
    return slice;
  }

 private:
  const Variant& variant_;
  int layer_ = -1;
  const ExpertTensor* tensor_ = nullptr;
  std::map<int, Tensor> slices_;
};

Output Whole(const std::string& name, const Tensor& tensor) {
  return {{name, tensor.scalar_type(), tensor.sizes().vec()}, {[tensor] { return tensor; }}};
}

void AddExperts(const Variant& variant, Layout layout, int layer, const ExpertTensor& tensor,
                SliceCache& cache, Outputs& outputs) {
  const Checkpoint& source = variant.checkpoint();
  const std::vector<int> stored = variant.StoredExperts(layer, layout);
  std::vector<Output>* shard = nullptr;
  for (int index = 0; index < std::ssize(stored); ++index) {
    const int expert = stored[index];
    if (index == 0 || !tensor.fused()) {
      const int first = SourcesOf(variant.plan().layers.at(layer).experts[expert])[0];
      const Tensor like = source.ExpertSlice(layer, first, tensor);
      TensorSpec spec{source.ExpertName(layer, index, tensor), like.scalar_type(),
                      like.sizes().vec()};
      if (tensor.fused()) spec.shape.insert(spec.shape.begin(), std::ssize(stored));
      const std::string origin =
          source.ExpertName(layer, source.StoredExpert(layer, first), tensor);
      shard = &outputs[source.shards().locations().at(origin)];
      shard->push_back({spec});
    }
    shard->back().pieces.emplace_back(
        [&cache, &tensor, layer, expert] { return cache.Get(layer, expert, tensor); });
  }
}

Outputs ListOutputs(const Variant& variant, Layout layout, SliceCache& cache) {
  const Checkpoint& source = variant.checkpoint();
  Outputs outputs;
  for (const auto& [name, shard] : source.shards().locations()) {
    if (!source.InMoeBlock(name)) outputs[shard].push_back(Whole(name, source.shards().Get(name)));
  }
  for (const int layer : source.config().moe_layers) {
    const std::string router = source.RouterName(layer);
    outputs[source.shards().locations().at(router)].push_back(Whole(router, variant.Router(layer)));
    for (const ExpertTensor& tensor : source.layout().tensors) {
      AddExperts(variant, layout, layer, tensor, cache, outputs);
    }
  }
  for (auto& [shard, list] : outputs) {
    std::stable_sort(list.begin(), list.end(), [](const Output& a, const Output& b) {
      return at::elementSize(a.spec.dtype) > at::elementSize(b.spec.dtype);
    });
  }
  return outputs;
}

void WriteWeights(const Variant& variant, Layout layout, const Path& folder) {
  SliceCache cache(variant);
  const Outputs outputs = ListOutputs(variant, layout, cache);
  const WeightSize size = variant.Size(layout);
  const std::string stem = WeightsStem(layout == Layout::kCompact);
  Progress progress("writing the checkpoint", size.bytes);
  SortedJson weight_map;
  int number = 0;
  for (const auto& [shard, list] : outputs) {
    const std::string file = outputs.size() == 1 ? stem + ".safetensors"
                                                 : absl::StrFormat("%s-%05d-of-%05d.safetensors",
                                                                   stem, ++number, outputs.size());
    std::vector<TensorSpec> specs;
    for (const Output& output : list) {
      specs.push_back(output.spec);
      weight_map[output.spec.name] = file;
    }
    SafetensorsWriter writer(folder / file, specs, {{"format", "pt"}});
    for (const Output& output : list) {
      for (const auto& piece : output.pieces) {
        const Tensor tensor = piece();
        writer.Append(tensor);
        progress.Advance(static_cast<int64_t>(tensor.nbytes()));
      }
      variant.checkpoint().shards().files()[shard].Evict();
    }
    writer.Commit();
  }
  if (outputs.size() == 1) return;
  const SortedJson index = {
      {"metadata", {{"total_parameters", size.parameters}, {"total_size", size.bytes}}},
      {"weight_map", weight_map}};
  WriteFileAtomically(folder / (stem + ".safetensors.index.json"), index.dump(2) + "\n");
}

void WriteConfig(const Variant& variant, Layout layout, const Path& folder) {
  SlotMaps slots;
  for (const auto& [layer, plan] : variant.plan().layers) {
    for (const Slot& slot : plan.slots) slots[layer].push_back(slot.expert);
  }
  const auto experts = static_cast<int>(slots.begin()->second.size());
  if (layout == Layout::kStock) slots.clear();
  WriteFileAtomically(folder / "config.json",
                      DumpIndented(ExportedConfig(variant.checkpoint().config(), experts, slots)));
}

// Weights in any format would be the uncompressed model's, and a loader might prefer them.
bool IsSideFile(const std::string& name) {
  for (const char* ending : {".safetensors", ".index.json", ".bin", ".pt", ".pth", ".ckpt", ".gguf",
                             ".h5", ".msgpack", ".onnx", ".onnx_data"}) {
    if (name.ends_with(ending)) return false;
  }
  return !name.starts_with(".") && name != "config.json" && name != kPlanFile;
}

void WriteAll(const Variant& variant, Layout layout, const Path& folder) {
  const Checkpoint& source = variant.checkpoint();
  fs::create_directory(folder);
  WriteConfig(variant, layout, folder);
  for (const Path& name : SideFiles(source.folder())) {  // their contents: a hub cache holds links
    AtomicFile copy(folder / name);
    StreamFile(source.folder() / name, [&](std::string_view piece) { copy.Write(piece); });
    copy.Commit();
  }
  WritePlan(variant.plan(), source.config(), folder);
  WriteWeights(variant, layout, folder);
}

}  // namespace

std::set<Path> SideFiles(const Path& folder) {
  std::set<Path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const Path name = entry.path().filename();
    if (entry.is_regular_file() && IsSideFile(name)) names.insert(name);
    if (!entry.is_directory() || name != "additional_chat_templates") continue;
    for (const Path& below : SideFiles(entry.path())) names.insert(name / below);
  }
  return names;
}

void Export(const Variant& variant, Layout layout, const Path& folder) {
  variant.checkpoint().config().RequireExperts();
  CheckOutputFolder(folder);
  Staging staging(folder);
  const int64_t needed = variant.Size(layout).bytes;
  const auto free = static_cast<int64_t>(fs::space(staging.path().parent_path()).available);
  if (needed > free) {
    throw InputError(folder, ": the checkpoint takes ", FormatBytes(needed), ", and the disk has ",
                     FormatBytes(free), " free");
  }
  AtPlace(folder, [&] { WriteAll(variant, layout, staging.path()); });
  staging.Commit(/*last=*/"config.json");
}

}  // namespace winnow
