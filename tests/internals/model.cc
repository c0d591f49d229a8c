// Logits under conditions that no user can ask for.

#include "calibration/plugins.h"
#include "engine/decoder.h"
#include "ops/graph.h"
#include "ops/kernel_check.h"
#include "tests/internals/internals.h"
#include "tests/support/emulator.h"

namespace winnow::python {
namespace {

// Returns the logits of all the sequences, packed. If `emulated`, the GPU's kernels run on the
// host. Otherwise the memory is the least that the sequences can be read in.
Tensor PackedLogits(const Path& folder, const std::vector<Tokens>& sequences, bool emulated) {
  const auto checkpoint = std::make_shared<Checkpoint>(folder);
  const ModelConfig& config = checkpoint->config();
  const Variant variant(checkpoint);
  Runtime runtime = MakeRuntime(CurrentContext().runtime, config.TraitsIn(checkpoint->dtype()));
  if (emulated) {
    runtime.host_launcher = cuda::Emulate;
    runtime = WithArithmetic(runtime, runtime.arithmetic());
  } else {
    const Footprint footprint(config, checkpoint->dtype(), ExpertCensus::Of(variant), runtime);
    runtime.memory = LeastMemory(footprint, {LongestOf(sequences)});
  }
  Decoder decoder(variant, runtime);
  std::vector<Tensor> logits;
  for (const Wave& wave : decoder.Waves(sequences))
    logits.push_back(Logits(decoder.Run(wave), decoder.head(), runtime));
  TORCH_CHECK(emulated || config.moe_layers.empty() || decoder.memory().expert_block > 0);
  return at::cat(logits).cpu();
}

}  // namespace

void BindModelInternals(py::module_& module) {
  module.def("packed_logits", AsCall(&PackedLogits), "caller"_a, "folder"_a, "sequences"_a,
             "emulated"_a);
  module.def("plugin_files", &PluginFiles);
  module.def("kernel_fallbacks", &KernelFallbacks);
  module.def("graph_replays", &Graph::Replays);
}

}  // namespace winnow::python
