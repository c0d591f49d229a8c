#include "model/decoder.h"

#include "ops/linear.h"

namespace winnow {
namespace {

Tensor Project(const Tensor& x, const Projection& projection, const Runtime& runtime) {
  Tensor out = Linear(x, projection.weight, runtime);
  if (projection.bias.defined()) out.add_(projection.bias);
  return out;
}

Tensor Scaled(const Tensor& x, double scale) { return scale == 1 ? x : x.mul_(scale); }

}  // namespace

Decoder::Decoder(Variant variant, const Runtime& runtime)
    : variant_(std::move(variant)),
      runtime_(runtime),
      memory_(PlanMemory(variant_, runtime)),
      resident_(config().layers) {}

const Head& Decoder::head() {
  if (!head_.weight.defined()) head_ = PlaceHead(variant_.checkpoint(), runtime_);
  return head_;
}

std::vector<Wave> Decoder::Waves(std::span<const Tokens> sequences) const {
  return SplitIntoWaves(sequences, memory_.batch_tokens, memory_.wave_tokens);
}

Tensor Decoder::Run(const Wave& wave, Progress* progress, const MoeObserver& observer) {
  if (wave.tokens == 0) return at::empty({0, config().hidden}, runtime_.options());
  std::vector<Batch> batches;
  for (const Wave& part : SplitIntoBatches(wave, memory_.batch_tokens)) {
    batches.emplace_back(std::span<const Continuation>(), part.sequences, config(), runtime_);
  }
  return Forward({batches, wave.first_token, nullptr, progress, observer});
}

Tensor Decoder::Step(const Batch& batch, KvCache& cache) {
  return Forward({.batches = {&batch, 1}, .cache = &cache});
}

std::shared_ptr<const LayerWeights> Decoder::Layer(int layer) {
  if (resident_[layer]) return resident_[layer];
  auto weights = std::make_shared<const LayerWeights>(PlaceLayer(variant_, layer, runtime_));
  if (memory_.resident) resident_[layer] = weights;
  // Pages that were copied from, or that belong to the layer before, are no longer needed.
  const at::ScalarType stored = variant_.checkpoint().dtype();
  if (!memory_.resident || runtime_.device.is_cuda() || PlacedType(stored, runtime_) != stored) {
    variant_.checkpoint().shards().Evict();
  }
  return weights;
}

Tensor Decoder::Forward(const Pass& pass) {
  const Checkpoint& checkpoint = variant_.checkpoint();
  const ModelConfig& model = config();
  std::vector<Tensor> streams;  // the residual stream of each batch
  for (const Batch& batch : pass.batches) {
    const Tensor embedded = checkpoint.Embedding().index_select(0, batch.tokens);
    streams.push_back(Scaled(embedded.to(runtime_.options()), model.embedding_scale));
  }

  std::vector<Tensor> layer_sums;
  for (int layer = 0; layer < model.layers; ++layer) {
    const std::shared_ptr<const LayerWeights> weights = Layer(layer);
    layer_sums.push_back(at::zeros({}, runtime_.options().dtype(at::kFloat)));
    int64_t first_token = pass.first_token;
    for (size_t i = 0; i < streams.size(); ++i) {
      const Batch& batch = pass.batches[i];
      const Tensor& stream = streams[i];
      Tensor x = RmsNorm(stream, weights->input_norm, model.norm_epsilon);
      stream.add_(Scaled(Attention(x, *weights, batch, layer, pass.cache), model.residual_scale));
      x = RmsNorm(stream, weights->post_attention_norm, model.norm_epsilon);
      x = FeedForward(x, *weights, model, runtime_, layer, first_token, pass.observer);
      stream.add_(Scaled(x, model.residual_scale));
      layer_sums.back().add_(stream.sum(at::kFloat));
      first_token += batch.size();
      if (pass.progress != nullptr) pass.progress->Advance(batch.size());
    }
  }
  RequireFinite(layer_sums);

  const Tensor gain =
      checkpoint.shards().Get(model.family->names.final_norm + ".weight").to(runtime_.options());
  for (Tensor& stream : streams) stream = RmsNorm(stream, gain, model.norm_epsilon);
  return streams.size() == 1 ? streams[0] : at::cat(streams);
}

Tensor Decoder::Attention(const Tensor& x, const LayerWeights& weights, const Batch& batch,
                          int layer, KvCache* cache) const {
  const ModelConfig& model = config();
  const auto heads = [&](const Projection& projection) {
    return Project(x, projection, runtime_).unflatten(1, {-1, model.head_dim});
  };
  const auto rotated = [&](const Tensor& vectors, const Tensor& gain) {
    return Rotate(gain.defined() ? RmsNorm(vectors, gain, model.norm_epsilon) : vectors,
                  batch.rotary);
  };
  const Tensor query = rotated(heads(weights.query), weights.query_norm);
  const Tensor key = rotated(heads(weights.key), weights.key_norm);
  const Tensor value = heads(weights.value);
  if (cache != nullptr) cache->Store(layer, batch, key, value);

  std::vector<Tensor> parts;
  const int64_t split = batch.continued;
  if (cache != nullptr && split > 0) {
    parts.push_back(cache->Attend(layer, batch, query.slice(0, 0, split), model.attention_scale));
  }
  if (split < batch.size()) {
    parts.push_back(PackedAttention(query.slice(0, split), key.slice(0, split),
                                    value.slice(0, split), batch.lengths, model.attention_scale));
  }
  const Tensor mixed = parts.size() == 1 ? parts[0] : at::cat(parts);
  return Project(mixed.flatten(1), weights.output, runtime_);
}

void Decoder::RequireFinite(const std::vector<Tensor>& layer_sums) const {
  const std::vector<float> sums = ToVector<float>(at::stack(layer_sums));
  for (size_t layer = 0; layer < sums.size(); ++layer) {
    if (std::isfinite(sums[layer])) continue;
    throw InputError(variant_.checkpoint().folder(), ": layer ", layer,
                     " gives a NaN or an infinity in ", DtypeName(runtime_.dtype), "; ",
                     runtime_.dtype == at::kHalf ? "try --dtype bfloat16 or float32"
                                                 : "its weights are probably damaged");
  }
}

}  // namespace winnow
