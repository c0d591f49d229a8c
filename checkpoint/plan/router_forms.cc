#include "checkpoint/plan/router_forms.h"

#include <c10/util/accumulate.h>

#include "checkpoint/family/expected_weights.h"

namespace winnow {
namespace {

std::string RouterName(const Checkpoint& checkpoint, int layer) {
  return checkpoint.inventory().InBlock(layer, checkpoint.layout().router);
}

StoredWeight Original(const Checkpoint& checkpoint, int layer) {
  return FindWeight(checkpoint.shards(), RouterName(checkpoint, layer),
                    checkpoint.config().quantization);
}

// The same without a bias that is a weight of its own.
StoredWeight OriginalMatrix(const Checkpoint& checkpoint, int layer) {
  StoredWeight stored = Original(checkpoint, layer);
  if (!checkpoint.layout().router_bias.empty()) stored.erase(".bias");
  return stored;
}

}  // namespace

StoredWeight PlannedRouter(const Checkpoint& checkpoint, int layer, const LayerPlan& plan) {
  const Quantization& quantization = checkpoint.config().quantization;
  std::vector<int> rows;
  rows.reserve(plan.slots.size());
  for (const Slot& slot : plan.slots) rows.push_back(slot.router_row);
  return AtPlace(Concat(checkpoint.folder(), ": the router ", RouterName(checkpoint, layer)), [&] {
    StoredWeight selected = SelectRows(Original(checkpoint, layer), Indices(rows), quantization);
    if (!plan.router.defined()) return selected;
    // A stored plan has a router for every layer, even for one that its repair left as it was.
    const Tensor own = plan.router.cpu().contiguous();
    const Tensor decoded = DecodeWeight(selected, quantization, at::kCPU);
    if (selected.size() > 1 && decoded.equal(own.to(decoded.scalar_type()))) return selected;
    return EncodeWeight(own, selected, quantization);
  });
}

NamedTensors StoredRouter(const Variant& variant, int layer) {
  const Checkpoint& checkpoint = variant.checkpoint();
  const std::string& router = checkpoint.layout().router;
  NamedTensors tensors;
  for (const auto& [ending, tensor] :
       PlannedRouter(checkpoint, layer, variant.plan().layers.at(layer))) {
    tensors[StoredName(router, ending)] = tensor;
  }
  for (const ExpectedWeight& weight :
       RouterWeights(checkpoint.config(), checkpoint.layout(), layer)) {
    if (weight.name != router) tensors[weight.name] = variant.RouterTensor(layer, weight.name);
  }
  return tensors;
}

void RequireRoutersFit(const Checkpoint& checkpoint, int64_t slots) {
  const ModelConfig& config = checkpoint.config();
  for (const int layer : config.moe_layers) {
    AtPlace(Concat(checkpoint.folder(), ": the router ", RouterName(checkpoint, layer)), [&] {
      StoredShapes(OriginalMatrix(checkpoint, layer), {slots, config.hidden}, config.quantization);
    });
  }
}

int64_t RouterWeightBytes(const Checkpoint& checkpoint, int layer, int64_t slots) {
  const ModelConfig& config = checkpoint.config();
  const StoredWeight stored = OriginalMatrix(checkpoint, layer);
  int64_t bytes = 0;
  try {
    for (const auto& [ending, shape] :
         StoredShapes(stored, {slots, config.hidden}, config.quantization)) {
      bytes += c10::multiply_integers(shape) * stored.at(ending).element_size();
    }
    return bytes;
  } catch (const InputError&) {
    for (const auto& [ending, tensor] : stored) bytes += static_cast<int64_t>(tensor.nbytes());
    return bytes * slots / config.ExpertsIn(layer);
  }
}

}  // namespace winnow
