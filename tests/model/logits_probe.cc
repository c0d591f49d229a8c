// Usage: logits_probe MODEL PLAN DATA OUT DEVICE DTYPE KERNELS
// Writes the logits of all rows of DATA, packed, to the safetensors file OUT. PLAN may be empty.
// The DEVICE "emulated" runs the GPU's kernels on the host.

#include "checkpoint/plan_file.h"
#include "model/decoder.h"
#include "ops/kernel_check.h"
#include "tests/support/emulator.h"
#include "text/dataset.h"

namespace winnow {
namespace {

void WriteLogits(const std::vector<std::string>& args) {
  const auto checkpoint = std::make_shared<Checkpoint>(args.at(1));
  const ModelConfig& config = checkpoint->config();
  const bool emulated = args.at(5) == "emulated";
  Runtime runtime = MakeRuntime(
      {.device = emulated ? "cpu" : args[5], .dtype = args.at(6), .kernels = args.at(7)},
      checkpoint->dtype());
  if (emulated) runtime.host_launcher = cuda::Emulate;
  Decoder decoder(Variant(checkpoint, args[2].empty() ? Plan() : ReadPlan(args[2], config)),
                  runtime);
  Codec codec(args[1], config.vocabulary, "");
  const std::vector<Tokens> sequences = SequencesOf(ReadRows(args[3], codec));
  std::vector<Tensor> logits;
  for (const Wave& wave : decoder.Waves(sequences)) {
    logits.push_back(Logits(decoder.Run(wave), decoder.head(), runtime));
  }
  WriteSafetensors(args[4], {{"logits", at::cat(logits)}}, {});
}

}  // namespace
}  // namespace winnow

int main(int argc, char** argv) {
  winnow::WriteLogits({argv, argv + argc});
  return winnow::KernelFallbacks().empty() ? 0 : 1;
}
