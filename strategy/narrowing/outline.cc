#include "strategy/narrowing/outline.h"

#include "checkpoint/plan/narrow_forms.h"
#include "engine/layer_walk.h"
#include "io/random.h"
#include "strategy/narrowing/narrow_layer.h"
#include "strategy/narrowing/openers.h"
#include "strategy/narrowing/wide_expert.h"
#include "strategy/sampled_data.h"

namespace winnow {
namespace {

void NarrowSharedExperts(Plan& plan, int width, const Narrowing& narrowing, uint64_t seed,
                         const PlanInputs& inputs) {
  const Checkpoint& checkpoint = *inputs.checkpoint;
  const ModelConfig& config = checkpoint.config();
  const Variant original(inputs.checkpoint);
  const Sample all = WholeSample(inputs.data).Shuffled(SeedFor(seed, "shared experts"));
  const int64_t token_bytes = int64_t{8} * config.hidden + WideExpert::BytesPerToken(config);
  Sample sample = all.Spread(
      TokensThatFit(original, all.sequences, NarrowingTokens(narrowing, config, all.tokens()),
                    token_bytes, "the narrowing of shared experts use", inputs.runtime));
  AddOpeners(sample, OpenersFor(sample.tokens()), config);
  LayerWalk walk(original, sample.sequences, token_bytes * sample.tokens(), inputs.runtime);
  const Tensor token_weights = TokenWeights(sample, inputs.data).to(inputs.runtime.device);
  const Tensor stream = walk.Embed();
  Progress progress("narrowing the shared experts", config.moe_layers.back() + 1);
  for (int layer = 0; layer <= config.moe_layers.back(); ++layer, progress.Advance()) {
    LayerWeights weights = walk.Load(original, layer);
    const Tensor x = walk.Mix(stream, weights, layer);
    const Tensor before = MeanSquares(stream, checkpoint);
    walk.FeedForward(stream, x, std::exchange(weights, {}));
    if (!config.IsMoe(layer)) continue;
    plan.layers.at(layer).shared = NarrowedSharedExpert(
        layer, width, narrowing, x,
        NarrowingWeights(token_weights, before, MeanSquares(stream, checkpoint)), inputs);
  }
}

}  // namespace

void OutlineNarrowing(Plan& plan, int width, const Narrowing& narrowing, uint64_t seed,
                      const PlanInputs& inputs) {
  const ModelConfig& config = inputs.checkpoint->config();
  OutlineRoutedExperts(plan, width, config);
  if (NarrowsSharedExperts(config, width))
    NarrowSharedExperts(plan, width, narrowing, seed, inputs);
}

void OutlineRoutedExperts(Plan& plan, int width, const ModelConfig& config) {
  for (auto& [layer, own] : plan.layers) {
    own.width = width < config.expert_width ? width : 0;
    for (PlannedExpert& expert : own.experts)
      expert = Blend{SourcesOf(expert), {1}, at::arange(width).unsqueeze(0)};
  }
}

bool NarrowsSharedExperts(const ModelConfig& config, int width) {
  return width < config.expert_width && config.FateOfShared() == SharedFate::kNarrowed;
}

Expert NarrowedSharedExpert(int layer, int width, const Narrowing& narrowing, const Tensor& x,
                            const Tensor& weights, const PlanInputs& inputs) {
  const Checkpoint& checkpoint = *inputs.checkpoint;
  const WideExpert expert(checkpoint, layer, std::nullopt, inputs.runtime);
  const Tensor weighted =
      expert.Activations(x, ExpertTokens::All(x)).mul_(weights.sqrt().unsqueeze(1));
  const KeptNeurons kept = expert.Choose(NeuronCriterionRegistry().Make(narrowing.neurons),
                                         Product(weighted.t(), weighted, inputs.runtime), width);
  return Spilled(Narrowed(SharedExpertAt(checkpoint, layer), kept), checkpoint, layer,
                 inputs.scratch);
}

}  // namespace winnow
