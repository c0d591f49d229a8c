#include "checkpoint/plan/blueprint.h"

#include <absl/strings/str_format.h>

#include "checkpoint/mtp.h"
#include "checkpoint/plan/mtp_plan.h"
#include "checkpoint/plan/narrow_forms.h"
#include "checkpoint/plan/plan_file.h"
#include "checkpoint/plan/router_forms.h"

namespace winnow {
namespace {

TensorSpec SpecOf(const std::string& name, const Tensor& tensor) {
  return {name, tensor.scalar_type(), tensor.sizes().vec()};
}

int FirstSource(const Variant& variant, int layer, int expert) {
  return SourcesOf(variant.plan().layers.at(layer).experts[expert])[0];
}

// The tensors of a checkpoint's files, as they are being laid out. Each goes into the shard that
// its source was in.
struct Declared {
  const Checkpoint& source;
  std::map<int, std::vector<TensorSpec>> specs;  // by the source's shard
  std::set<std::string> replaced;                // the source's tensors that a plan decides

  void Add(const std::string& origin, const TensorSpec& spec) {
    specs[source.shards().locations().at(origin)].push_back(spec);
  }
  Blueprint::Piece Whole(const TensorSpec& spec) {
    Add(spec.name, spec);
    return {spec, {{spec.name}}};
  }
};

// `in_files` gives the name in the files for one that the variant's checkpoint uses.
Blueprint::Planned LayOutPlanned(const Variant& variant, Layout layout,
                                 const std::function<std::string(const std::string&)>& in_files,
                                 Declared& declared) {
  const Checkpoint& source = variant.checkpoint();
  const auto in_block = [&](int layer, const std::string& name, int expert = 0) {
    return in_files(source.inventory().InBlock(layer, name, expert));
  };
  Blueprint::Planned planned;
  for (const std::string& name : source.inventory().routed)
    declared.replaced.insert(in_files(name));
  for (const int layer : source.config().moe_layers) {
    for (const TensorSpec& spec : SharedSpecs(source, layer, variant.width())) {
      planned.shared[layer][spec.name] =
          declared.Whole({in_files(spec.name), spec.dtype, spec.shape});
      declared.replaced.insert(in_files(spec.name));
    }
    for (const auto& [name, tensor] : StoredRouter(variant, layer))
      planned.routers[layer][name] = declared.Whole(SpecOf(in_block(layer, name), tensor));
    const std::vector<int> stored = variant.StoredExperts(layer, layout);
    for (int index = 0; index < std::ssize(stored); ++index) {
      const int first = FirstSource(variant, layer, stored[index]);
      for (const auto& [name, tensor] : variant.Form(layer, stored[index])) {
        Blueprint::Piece& piece = planned.experts[{layer, stored[index]}][name];
        TensorSpec spec = piece.spec = SpecOf(in_block(layer, name, index), tensor);
        piece.parts.push_back({spec.name, IsFused(name) ? index : 0});
        if (IsFused(name) && index > 0) continue;
        if (IsFused(name)) spec.shape.insert(spec.shape.begin(), std::ssize(stored));
        declared.Add(in_block(layer, name, source.StoredIndex(layer, first)), spec);
      }
    }
  }
  return planned;
}

void LayOutCheckpoint(const Variant& variant, Layout layout, Blueprint& blueprint) {
  const Checkpoint& source = variant.checkpoint();
  const MtpExport mtp(variant);
  Declared declared{source};
  blueprint.model = LayOutPlanned(variant, layout, std::identity(), declared);
  if (mtp.cut)
    blueprint.mtp = LayOutPlanned(*mtp.cut, Layout::kStock,
                                  std::bind_front(MtpNameInModel, std::cref(source)), declared);
  for (const auto& [name, shard] : source.shards().locations()) {
    if (!declared.replaced.contains(name) && (mtp.kept || !source.inventory().mtp.contains(name)))
      blueprint.fixed[name] = declared.Whole(SpecOf(name, source.shards().Get(name)));
  }
  const auto& specs = declared.specs;
  const std::string stem = WeightsStem(layout == Layout::kCompact);
  for (const auto& [shard, own] : specs) {
    const size_t number = blueprint.files.size() + 1;
    blueprint.files.push_back({specs.size() == 1 ? stem + ".safetensors"
                                                 : absl::StrFormat("%s-%05d-of-%05d.safetensors",
                                                                   stem, number, specs.size()),
                               own});
  }
}

void LayOutPlan(const Variant& variant, Blueprint& blueprint) {
  const Checkpoint& source = variant.checkpoint();
  Blueprint::WeightsFile& file = blueprint.files.emplace_back();
  file.name = Path(kPlanTensorsFile).filename();
  const auto whole = [&](const std::string& name, const Tensor& tensor) {
    return Blueprint::Piece{file.specs.emplace_back(SpecOf(name, tensor)), {{name}}};
  };
  const std::string router = source.layout().router;
  for (const auto& [layer, plan] : variant.plan().layers) {
    blueprint.model.routers[layer][router] =
        whole(RouterKey(layer), variant.RouterTensor(layer, router));
    for (const auto& [name, tensor] : SharedInPlan(layer, plan))
      blueprint.model.shared[layer][name] = whole(name, tensor);
    for (int expert = 0; expert < std::ssize(plan.experts); ++expert) {
      for (const auto& [name, tensor] : variant.Form(layer, expert))
        blueprint.model.experts[{layer, expert}][name] =
            whole(StoredKey(layer, expert, name), tensor);
    }
  }
}

}  // namespace

Blueprint::Blueprint(const Variant& variant, Destination destination, const Metadata& metadata) {
  if (destination == Destination::kPlan) {
    LayOutPlan(variant, *this);
  } else {
    LayOutCheckpoint(variant,
                     destination == Destination::kStock ? Layout::kStock : Layout::kCompact, *this);
  }
  for (size_t index = 0; index < files.size(); ++index) {
    WeightsFile& file = files[index];
    SortWidestFirst(file.specs);
    file.bytes = file.header_bytes = std::ssize(SafetensorsHeader(file.specs, metadata));
    for (const TensorSpec& spec : file.specs) {
      starts[spec.name] = {index, file.bytes};
      file.bytes += spec.bytes();
    }
  }
}

std::vector<Blueprint::Place> Blueprint::PlacesOf(const Piece& piece) const {
  std::vector<Place> places;
  for (const Part& part : piece.parts)
    places.emplace_back(starts.at(part.tensor)).offset += part.index * piece.spec.bytes();
  return places;
}

int64_t Blueprint::BytesFrom(int layer) const {
  int64_t bytes = 0;
  for (const WeightsFile& file : files) bytes += file.bytes;
  for (const auto& [key, pieces] : model.experts) {
    if (key.first >= layer) break;
    for (const auto& [name, piece] : pieces) bytes -= piece.spec.bytes() * std::ssize(piece.parts);
  }
  return bytes;
}

}  // namespace winnow
