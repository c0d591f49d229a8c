#include "strategy/narrowing/shape_trial.h"

#include <absl/strings/str_cat.h>

#include "io/hash.h"
#include "io/random.h"
#include "strategy/narrowing/narrow_layer.h"
#include "strategy/narrowing/openers.h"
#include "strategy/narrowing/outline.h"
#include "strategy/repairing/block_streams.h"
#include "strategy/repairing/repair_walk.h"
#include "strategy/sampled_data.h"

namespace winnow {
namespace {

constexpr int64_t kMeasuredOneIn = 4;  // the trial holds out at most one in this many tokens

class ShapeTrial {
 public:
  // The first `fitted` tokens of the sample are narrowed on, and the others are held out.
  ShapeTrial(std::span<const Proposal> candidates, const Narrowing& narrowing, const Sample& sample,
             int64_t fitted, const PlanInputs& inputs)
      : candidates_(candidates),
        narrowing_(narrowing),
        inputs_(inputs),
        checkpoint_(*inputs.checkpoint),
        original_(inputs.checkpoint),
        sample_(sample),
        fitted_(fitted),
        kept_bytes_(RepairBytesPerToken(checkpoint_.config()) * sample.tokens()),
        walk_(original_, sample.sequences, kept_bytes_, inputs.runtime),
        token_weights_(TokenWeights(sample, inputs.data).to(inputs.runtime.device)) {}

  // Returns each candidate's mean error in a layer.
  std::vector<double> Run(const std::vector<TrialSize::Layer>& layers, const Savepoint& savepoint) {
    const std::string inputs = HashOfInputs();
    std::vector<double> errors(candidates_.size());
    size_t done = 0;
    if (const auto saved = savepoint.Load(); saved && saved->json["inputs"] == inputs) {
      errors = saved->json["errors"].get<std::vector<double>>();
      done = saved->json["layers"];
      Note(absl::StrCat("comparing shapes: resuming after ", done, " of ", layers.size(),
                        " layers"));
    }
    Progress progress(absl::StrCat("comparing ", candidates_.size(), " shapes"), std::ssize(layers),
                      static_cast<int64_t>(done));
    const Tensor stream = walk_.Embed();
    for (int layer = 0; done < layers.size(); ++layer) {
      const BlockStreams block = RunOriginal(layer, stream);
      if (layer != layers[done].index) continue;
      for (size_t i = 0; i < errors.size(); ++i)
        errors[i] += ErrorOf(candidates_[i], block) * layers[done].share;
      ++done;
      progress.Advance();
      if (savepoint.Due())
        savepoint.Save({{{"inputs", inputs}, {"layers", done}, {"errors", errors}}});
    }
    return errors;
  }

 private:
  std::string HashOfInputs() const {
    Json all = {sample_.sequences, narrowing_.neurons};
    for (const Proposal& candidate : candidates_)
      all.push_back(
          {candidate.width, HashOfGroups(PlanOf(candidate.layers, checkpoint_.config()))});
    return Sha256(DumpLine(all));
  }

  BlockStreams RunOriginal(int layer, const Tensor& stream) {
    const LayerWeights weights = walk_.Load(original_, layer);
    const Tensor x = walk_.Mix(stream, weights, layer);
    const Tensor before = stream.clone();
    walk_.FeedForward(stream, x, weights);
    return {layer, before, x, stream,
            NarrowingWeights(token_weights_, MeanSquares(before, checkpoint_),
                             MeanSquares(stream, checkpoint_))};
  }

  // Narrows the candidate's block, and returns its mean error on the held-out tokens.
  double ErrorOf(const Proposal& candidate, const BlockStreams& block) {
    const BlockStreams fitted = block.Slice(0, fitted_);
    walk_.Release();
    Variant variant(inputs_.checkpoint, Outlined(candidate, fitted));
    NarrowLayer({variant, block.layer, inputs_.runtime, inputs_.runtime.memory - kept_bytes_,
                 inputs_.scratch},
                narrowing_, fitted.ExamplesFor(variant, walk_));
    const double sum = block.Slice(fitted_).ErrorOf(variant, walk_).item<double>();
    if (!std::isfinite(sum)) {
      throw InputError(checkpoint_.folder(), ": there is a NaN or an infinity in layer ",
                       block.layer, ", in ", DtypeName(inputs_.runtime.arithmetic()));
    }
    return sum / static_cast<double>(sample_.tokens() - fitted_);
  }

  // Only the block's layer will run, so its shared expert stands in for those of the others.
  Plan Outlined(const Proposal& candidate, const BlockStreams& block) const {
    const ModelConfig& config = checkpoint_.config();
    Plan plan = PlanOf(candidate.layers, config);
    OutlineRoutedExperts(plan, candidate.width, config);
    if (!NarrowsSharedExperts(config, candidate.width)) return plan;
    const Expert shared = NarrowedSharedExpert(block.layer, candidate.width, narrowing_, block.x,
                                               block.weights, inputs_);
    for (auto& [layer, own] : plan.layers) own.shared = shared;
    return plan;
  }

  const std::span<const Proposal> candidates_;
  const Narrowing& narrowing_;
  const PlanInputs& inputs_;
  const Checkpoint& checkpoint_;
  const Variant original_;
  const Sample& sample_;
  const int64_t fitted_;
  const int64_t kept_bytes_;
  LayerWalk walk_;
  const Tensor token_weights_;
};

}  // namespace

// These sizes keep the trial at about half the time of a calibration. The first MoE layer is
// unlike the others, so it stands for itself. Each further one is the middle of an equal part of
// the rest.
TrialSize::TrialSize(const ModelConfig& config, int64_t available)
    : held_out(
          std::min(available / kMeasuredOneIn, std::clamp<int64_t>(available / 32, 1'024, 4'096))),
      fitted(std::min(available - available / kMeasuredOneIn,
                      std::clamp<int64_t>(available / 8, 4'096, 16'384))) {
  const size_t rest = config.moe_layers.size() - 1;
  const size_t parts = std::min(rest, std::max<size_t>(2, rest / 8));
  const double first_share = 1 / static_cast<double>(rest + 1);
  layers.push_back({config.moe_layers[0], first_share});
  for (size_t part = 0; part < parts; ++part) {
    layers.push_back({config.moe_layers[1 + (2 * part + 1) * rest / (2 * parts)],
                      (1 - first_share) / static_cast<double>(parts)});
  }
}

ModelRunner::ShapeLosses TryShapes(std::span<const Proposal> candidates, const Narrowing& narrowing,
                                   uint64_t seed, const PlanInputs& inputs,
                                   const Savepoint& savepoint) {
  const ModelConfig& config = inputs.checkpoint->config();
  if (candidates.empty()) throw InputError("CompareShapes() was given no candidates");
  Sample rest = WholeSample(inputs.data).Shuffled(SeedFor(seed, "shapes"));
  const TrialSize size(config, rest.tokens());
  const int64_t wanted = size.held_out + size.fitted;
  const int widest = std::ranges::max(candidates, {}, &Proposal::width).width;
  const int64_t tokens =
      TokensThatFit(Variant(inputs.checkpoint), rest.sequences, wanted,
                    RepairBytesPerToken(config) + NarrowingBytesPerToken(config, widest),
                    "the trial of shapes use", inputs.runtime);
  const Sample held_out = rest.TakeOneIn(kMeasuredOneIn).Spread(size.held_out * tokens / wanted);
  if (held_out.sequences.empty()) throw InputError("no source has enough tokens to hold some out");
  Sample sample = rest.Spread(tokens - held_out.tokens());
  AddOpeners(sample, OpenersFor(sample.tokens()), config);
  const int64_t fitted = sample.tokens();
  sample.Append(held_out);
  return {ShapeTrial(candidates, narrowing, sample, fitted, inputs).Run(size.layers, savepoint),
          held_out.tokens()};
}

}  // namespace winnow
