#include "engine/decoder.h"

#include <absl/strings/str_cat.h>

#include "io/units.h"
#include "model/layer.h"
#include "ops/cuda_device.h"
#include "ops/kernel_check.h"

namespace winnow {

Decoder::Decoder(Variant variant, const Runtime& runtime)
    : runtime_(runtime), loader_(std::move(variant), runtime) {
  const Checkpoint& checkpoint = loader_.variant().checkpoint();
  config().RequireDecodable("run the model");
  Prepare({});
  ending_ = LoadEnding(checkpoint, runtime);
}

const Head& Decoder::head() {
  if (head_.weight.defined()) return head_;
  // The head lives long, so it must not be cut from the cached block of a larger temporary.
  ReturnCachedMemory(runtime_.device);
  head_ = LoadHead(variant().checkpoint(), runtime_);
  return head_;
}

void Decoder::Switch(Variant variant) {
  loader_.Switch(std::move(variant));
  Prepare({});
}

void Decoder::Prepare(const Workload& workload) {
  const Checkpoint& checkpoint = variant().checkpoint();
  const Footprint footprint(config(), checkpoint.dtype(), ExpertCensus::Of(variant()), runtime_);
  MemoryPlan memory_plan =
      AtPlace(checkpoint.folder(), [&] { return PlanMemory(footprint, workload, runtime_); });
  for (int64_t* tokens :
       {&memory_plan.batch_tokens, &memory_plan.slice_tokens, &memory_plan.wave_tokens})
    *tokens = Shrunk(*tokens);
  least_memory_ = LeastMemory(footprint, workload);
  loader_.Follow(memory_plan);
}

bool Decoder::Shrink() {
  constexpr int kMostHalvings = 6;
  if (++halvings_ <= kMostHalvings) {
    WarnOfThisRank("out of device memory: going on with batches of half the size");
    return true;
  }
  if (runtime_.memory <= least_memory_) {
    throw InputError(
        variant().checkpoint().folder(),
        ": out of device memory even with the smallest batches and one expert at a time; ",
        "use shorter sequences, or see what else is using the device");
  }
  halvings_ = 0;
  runtime_.memory = std::max(least_memory_, std::min(runtime_.memory, memory().bytes) / 3 * 2);
  WarnOfThisRank("out of device memory: going on as if there were only " +
                 FormatBytes(runtime_.memory));
  return true;
}

std::vector<Wave> Decoder::Waves(std::span<const Tokens> sequences, int64_t kept_bytes) {
  Prepare({LongestOf(sequences), kept_bytes});
  return SplitIntoWaves(sequences, memory().batch_tokens, memory().wave_tokens);
}

Tensor Decoder::Run(const Wave& wave, Progress* progress, const MoeObserver& observer) {
  if (wave.tokens == 0) return at::empty({0, config().hidden}, runtime_.options());
  std::vector<Batch> batches;
  for (const Wave& part : SplitIntoBatches(wave, memory().batch_tokens)) {
    batches.push_back({{}, part.sequences, {}, config(), runtime_});
  }
  return Forward({batches, nullptr, wave.first_token, progress, observer});
}

Tensor Decoder::Step(const Batch& batch, const KvCache& cache) {
  return Forward({{&batch, 1}, &cache});
}

Tensor Decoder::StepFrom(const Tensor& stream, const Batch& batch, const KvCache& cache) {
  return Layers({stream}, {{&batch, 1}, &cache});
}

bool Decoder::StepsWithoutWaiting(int64_t rows) {
  // A plain form may wait.
  if (!memory().resident || !StepsAreTuned(runtime_)) return false;
  for (const std::vector<NormedBlock>& layer : config().blocks) {
    if (!std::ranges::all_of(layer, &Block::is_recordable, &NormedBlock::block)) return false;
  }
  return std::none_of(config().moe_layers.begin(), config().moe_layers.end(), [&](int layer) {
    return loader_.Get(layer)->experts.WaitsForHost(rows * config().top_k, runtime_);
  });
}

// A NaN never leaves the residual stream, so one look at the end is enough. Finding its layer means
// waiting for the device after each, which only a second pass does.
Tensor Decoder::Forward(const Pass& pass) {
  const auto embedded = [&] {
    std::vector<Tensor> streams;
    for (const Batch& batch : pass.batches) streams.push_back(Embed(batch));
    return streams;
  };
  Tensor hidden = Layers(embedded(), pass);
  if (!AllFinite(hidden)) {
    Layers(embedded(), {.batches = pass.batches, .cache = pass.cache, .check_layers = true});
    RequireFinite(hidden, "the final norm");
  }
  return hidden;
}

Tensor Decoder::Layers(std::vector<Tensor> streams, const Pass& pass) {
  std::vector<Tensor> choices;
  choices.reserve(streams.size());
  for (const Tensor& stream : streams) choices.push_back(RoomForChoices(stream, config()));
  for (int layer = 0; layer < config().layers; ++layer) {
    const std::shared_ptr<const LayerWeights> weights = loader_.Get(layer);
    LayerPass in_layer{layer, pass.first_token,
                       pass.cache == nullptr ? nullptr : &pass.cache->Layer(layer), pass.observer,
                       memory().slice_tokens};
    for (size_t i = 0; i < streams.size(); ++i) {
      const Batch& batch = pass.batches[i];
      in_layer.choices = choices[i];
      RunLayer(streams[i], batch, *weights, in_layer, config(), runtime_);
      if (pass.check_layers) RequireFinite(streams[i], absl::StrCat("layer ", layer));
      in_layer.first_token += batch.size();
      if (pass.progress != nullptr) pass.progress->Advance(batch.size());
    }
  }
  loader_.Release();
  for (Tensor& stream : streams) stream = FinalStates(stream, ending_, config(), runtime_);
  return streams.size() == 1 ? streams[0] : at::cat(streams);
}

void Decoder::RequireFiniteLogits(const Tensor& values) const {
  RequireFinite(values, "the output head");
}

void Decoder::RequireFinite(const Tensor& values, const std::string& part) const {
  if (AllFinite(values)) return;
  throw InputError(variant().checkpoint().folder(), ": ", part, " gives a NaN or an infinity in ",
                   DtypeName(runtime_.arithmetic()), "; ",
                   runtime_.dtype == at::kHalf ? "try --dtype bfloat16 or float32"
                                               : "its weights are probably damaged");
}

}  // namespace winnow
