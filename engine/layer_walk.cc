#include "engine/layer_walk.h"

#include <bit>

#include <ATen/ops/linalg_vector_norm.h>
#include <absl/strings/str_cat.h>

#include "io/progress.h"
#include "model/layer.h"

namespace winnow {
namespace {

// Enough for any variant.
Footprint WalkFootprint(const Checkpoint& checkpoint, const Runtime& runtime) {
  ExpertCensus census = ExpertCensus::Of(checkpoint.config());
  census.computed = true;
  return {checkpoint.config(), checkpoint.dtype(), census, runtime};
}

}  // namespace

LayerWalk::LayerWalk(const Variant& variant, std::span<const Tokens> sequences, int64_t kept_bytes,
                     const Runtime& runtime)
    : checkpoint_(variant.checkpoint()), runtime_(runtime), loader_(variant, runtime) {
  const ModelConfig& config = checkpoint_.config();
  config.RequireDecodable("run the model");
  const Footprint footprint = WalkFootprint(checkpoint_, runtime);
  MemoryPlan memory_plan = AtPlace(checkpoint_.folder(), [&] {
    return PlanMemory(footprint, {LongestOf(sequences), kept_bytes}, runtime);
  });
  memory_plan.resident = memory_plan.prefetch = false;
  loader_.Follow(memory_plan);
  batches_ = SplitIntoBatches({sequences}, memory_plan.batch_tokens);
}

Tensor LayerWalk::Embed() const {
  const ModelConfig& config = checkpoint_.config();
  const int64_t tokens =
      batches_.empty() ? 0 : batches_.back().first_token + batches_.back().tokens;
  Tensor stream = at::empty({tokens, config.stream_size()}, runtime_.options());
  for (const Wave& part : batches_) {
    const Batch batch({}, part.sequences, {}, config, runtime_);
    stream.narrow(0, part.first_token, part.tokens).copy_(batch.Embedded(checkpoint_, runtime_));
  }
  return stream;
}

LayerWeights LayerWalk::Load(const Variant& variant, int layer) {
  loader_.Switch(variant);
  return *loader_.Get(layer);
}

LayerWeights LayerWalk::LoadTrunk(const Variant& variant, int layer) const {
  Release();
  return winnow::LoadTrunk(variant, layer, runtime_);
}

Tensor LayerWalk::Mix(const Tensor& stream, const LayerWeights& weights, int layer,
                      const Tensor& choices) {
  const ModelConfig& config = checkpoint_.config();
  if (!choices.defined() && !choices_.defined()) choices_ = RoomForChoices(stream, config);
  Tensor x = stream.new_empty({0, config.hidden});
  for (const Wave& part : batches_) {
    const Batch batch({}, part.sequences, {}, config, runtime_);
    const auto own = [&](const Tensor& all) {
      return all.defined() ? all.narrow(0, part.first_token, part.tokens) : all;
    };
    const LayerPass pass{.layer = layer, .choices = own(choices.defined() ? choices : choices_)};
    const Tensor rows = RunToLastBlock(own(stream), batch, weights, pass, config, runtime_);
    if (x.size(0) == 0) x = rows.new_empty({stream.size(0), rows.size(1)});
    own(x).copy_(rows);
  }
  if (!AllFinite(x)) {
    throw InputError(checkpoint_.folder(), ": there is a NaN or an infinity by layer ", layer,
                     ", in ", DtypeName(runtime_.arithmetic()));
  }
  return x;
}

void LayerWalk::FeedForward(const Tensor& stream, const Tensor& x,
                            const LayerWeights& weights) const {
  InSlices(x.size(0), [&](int64_t begin, int64_t count) {
    RunLastBlock(stream.narrow(0, begin, count), x.narrow(0, begin, count), {}, weights, {},
                 checkpoint_.config(), runtime_);
  });
}

void LayerWalk::InSlices(int64_t tokens, const std::function<void(int64_t, int64_t)>& work) const {
  for (int64_t begin = 0, count = 0; begin < tokens; begin += count) {
    count = std::min(loader_.memory_plan().slice_tokens, tokens - begin);
    work(begin, count);
  }
}

int64_t TokensThatFit(const Variant& variant, std::span<const Tokens> sequences, int64_t wanted,
                      int64_t bytes, const std::string& purpose, const Runtime& runtime) {
  constexpr int64_t kLeast = 256;
  const int64_t spare = runtime.memory - LeastMemory(WalkFootprint(variant.checkpoint(), runtime),
                                                     {LongestOf(sequences)});
  const auto room =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::max(kLeast, spare / 2 / bytes)));
  if (room < wanted)
    Warn(absl::StrCat("the memory lets ", purpose, " only ", room, " of ", wanted, " tokens"));
  return std::min(room, wanted);
}

Tensor MeanSquares(const Tensor& stream, const Checkpoint& checkpoint) {
  const ModelConfig& config = checkpoint.config();
  return at::linalg_vector_norm(stream, 2, 1, /*keepdim=*/false, at::kFloat).square_() /
             stream.size(1) +
         config.norm_epsilon;
}

}  // namespace winnow
