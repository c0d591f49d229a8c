#include "engine/backward_walk.h"

#include <absl/strings/str_cat.h>

#include "checkpoint/family/expected_weights.h"
#include "engine/layer_walk.h"
#include "io/progress.h"
#include "model/layer.h"

namespace winnow {
namespace {

constexpr int64_t kLogitRows = 64;  // whose logits are held at once

// A tensor of the same values, at which autograd leaves a gradient.
Tensor Leaf(const Tensor& tensor) { return tensor.detach().requires_grad_(); }

// Removes a leaf's gradient, and returns it in float32.
Tensor TakenGradient(const Tensor& leaf) {
  if (!leaf.defined()) return {};
  const Tensor gradient = std::exchange(leaf.mutable_grad(), {});
  return gradient.defined() ? gradient.to(at::kFloat)
                            : leaf.new_zeros({}, at::kFloat).expand(leaf.sizes());
}

// Replaces the final `stream` [tokens, hidden] by the gradient of the loss with respect to it.
void TakeLossGradient(const Tensor& stream, std::span<const Tokens> sequences,
                      const Checkpoint& checkpoint, const Runtime& runtime) {
  const ModelConfig& config = checkpoint.config();
  const LoadedBlock ending = LoadEnding(checkpoint, runtime);
  Head head = LoadHead(checkpoint, runtime);
  head.weight = head.weight.to(runtime.dtype);
  for (int64_t first = 0; const Tokens& sequence : sequences) {
    const Tensor targets = Indices(sequence, runtime.device).slice(0, 1).unsqueeze(1);
    for (int64_t done = 0; done < targets.size(0); done += kLogitRows) {
      const Tensor next = targets.slice(0, done, done + kLogitRows);
      const Tensor rows = stream.narrow(0, first + done, next.size(0));
      const Tensor states = Leaf(rows);
      const Tensor logits = Logits(FinalStates(states, ending, config, runtime), head, runtime);
      (-logits.log_softmax(1).gather(1, next).sum()).backward();
      rows.copy_(states.grad());
    }
    first += std::ssize(sequence);
    stream[first - 1].zero_();  // the last token predicts nothing
  }
}

// Makes leaves of the layer's router and experts, and returns the latter.
std::vector<Expert> Track(LayerWeights& weights, const Runtime& runtime) {
  ExpertBank tracked{.tracked = true};
  weights.experts.ForEach([&](const ExpertBank& bank) {
    tracked.activation = bank.activation;
    for (Expert expert : bank.each) {
      for (const ExpertPart& part : kExpertParts) {
        Tensor& tensor = expert.*part.tensor;
        if (tensor.defined()) tensor = Leaf(tensor.to(runtime.dtype, false, /*copy=*/true));
      }
      tracked.each.push_back(std::move(expert));
    }
  });
  weights.experts = ExpertBlocks(tracked);
  weights.router.weight = Leaf(weights.router.weight);
  return tracked.each;
}

BlockGradients TakenGradients(std::vector<Expert> experts, const Router& router) {
  for (Expert& expert : experts) {
    for (const ExpertPart& part : kExpertParts)
      expert.*part.tensor = TakenGradient(expert.*part.tensor);
  }
  BlockGradients gradients{.router = TakenGradient(router.weight)};
  for (const int64_t expert : ToVector<int64_t>(router.slot_experts))
    gradients.experts.push_back(experts[expert]);
  return gradients;
}

}  // namespace

// Each layer's input, the gradient, and a temporary.
int64_t BackwardBytesPerToken(const ModelConfig& config) {
  return StreamBytesPerToken(config) * (config.layers + 2);
}

// The larger of what the head and a layer take. Each has a float32 copy of its weights and what
// autograd saves, and a layer has its gradients twice.
int64_t BackwardGraphBytes(const ModelConfig& config, const Footprint& footprint, int64_t longest) {
  const WeightCounts counts = CountWeights(config);
  return std::max(8 * counts.embedding + 16 * kLogitRows * config.vocabulary,
                  4 * counts.largest_trunk + 12 * counts.expert * footprint.experts +
                      4 * longest * (footprint.mixer + footprint.feed_forward));
}

void WalkBackward(const Variant& variant, std::span<const Tokens> sequences, int64_t kept_bytes,
                  const Runtime& given, const GradientVisitor& visit) {
  // float16 has too little range for gradients.
  const Runtime runtime =
      given.dtype != at::kHalf
          ? given
          : WithArithmetic(given, given.on_device() ? at::kBFloat16 : at::kFloat);
  const ModelConfig& config = variant.checkpoint().config();
  int64_t tokens = 0;
  for (const Tokens& sequence : sequences) {
    TORCH_CHECK(!sequence.empty(), "an empty sequence has no gradients");
    tokens += std::ssize(sequence);
  }
  const Footprint footprint(config, variant.checkpoint().dtype(), ExpertCensus::Of(variant),
                            runtime);
  kept_bytes += tokens * BackwardBytesPerToken(config) +
                BackwardGraphBytes(config, footprint, LongestOf(sequences));
  LayerWalk walk(variant, sequences, kept_bytes, runtime);
  const int first_moe = config.moe_layers.front();
  Progress progress(absl::StrCat("taking gradients on ", tokens, " tokens"),
                    tokens * (config.layers + 2 * (config.layers - first_moe)));

  const Tensor stream = walk.Embed();
  const Tensor choices = RoomForChoices(stream, config);
  std::vector<Tensor> inputs;
  std::vector<Tensor> reused(config.layers);  // the choices that each layer takes over
  for (int layer = 0; layer < config.layers; ++layer) {
    inputs.push_back(stream.clone());
    if (config.ReusedChoices(layer) > 0) reused[layer] = choices.clone();
    const LayerWeights weights = walk.Load(variant, layer);
    walk.FeedForward(stream, walk.Mix(stream, weights, layer, choices), weights);
    progress.Advance(tokens);
  }
  walk.Release();
  TakeLossGradient(stream, sequences, variant.checkpoint(), runtime);
  const Tensor& gradient = stream;  // with respect to the current layer's output

  for (int layer = config.layers - 1; layer >= first_moe; --layer, inputs.pop_back()) {
    LayerWeights weights = walk.Load(variant, layer);
    const std::vector<Expert> experts =
        config.IsMoe(layer) ? Track(weights, runtime) : std::vector<Expert>();
    int64_t first = 0;
    for (size_t index = 0; index < sequences.size(); ++index) {
      const Batch batch({}, sequences.subspan(index, 1), {}, config, runtime);
      const Tensor own_gradient = gradient.narrow(0, first, batch.size());
      const Tensor input = Leaf(inputs.back().narrow(0, first, batch.size()));
      const Tensor output = input.clone();
      LayerPass pass{layer};
      if (reused[layer].defined()) pass.choices = reused[layer].narrow(0, first, batch.size());
      RunLayer(output, batch, weights, pass, config, runtime);
      output.backward(own_gradient);
      own_gradient.copy_(input.grad());
      if (config.IsMoe(layer)) visit(layer, index, TakenGradients(experts, weights.router));
      first += batch.size();
      progress.Advance(2 * batch.size());
    }
  }
}

}  // namespace winnow
