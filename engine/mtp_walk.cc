#include "engine/mtp_walk.h"

#include "io/progress.h"
#include "model/layer.h"
#include "ops/linear.h"
#include "ops/norm.h"

namespace winnow {
namespace {

// The model's stream, its final states, and the block's input with the parts that it is joined of.
int64_t BytesPerToken(const ModelConfig& config) { return 8 * StreamBytesPerToken(config); }

// Leaves the first `count` tokens, in sequences of at least two.
void CutTo(std::vector<Tokens>& sequences, int64_t count) {
  for (Tokens& sequence : sequences) {
    sequence.resize(std::min(std::ssize(sequence), count));
    count -= std::ssize(sequence);
  }
  std::erase_if(sequences, [](const Tokens& sequence) { return sequence.size() < 2; });
}

int64_t TokensOf(const std::vector<Tokens>& sequences) {
  int64_t tokens = 0;
  for (const Tokens& sequence : sequences) tokens += std::ssize(sequence);
  return tokens;
}

// Takes `stream` through all the variant's layers, and returns the head's input.
Tensor ThroughLayers(const Tensor& stream, const Variant& variant, LayerWalk& walk,
                     const MtpWalk::Visitor& visit, Progress* progress) {
  const ModelConfig& config = variant.checkpoint().config();
  for (int layer = 0; layer < config.layers; ++layer) {
    const LayerWeights weights = walk.Load(variant, layer);
    const Tensor x = walk.Mix(stream, weights, layer);
    if (visit && config.IsMoe(layer)) visit(walk, weights, x);
    walk.FeedForward(stream, x, weights);
    if (progress != nullptr) progress->Advance();
  }
  walk.Release();
  return FinalStates(stream, LoadEnding(variant.checkpoint(), walk.runtime()), config,
                     walk.runtime());
}

Tensor Likeliest(const Tensor& states, const Checkpoint& checkpoint, const Runtime& runtime) {
  return ScoreTokens(states, LoadHead(checkpoint, runtime),
                     states.new_zeros({states.size(0)}, at::kLong), runtime)
      .argmax;
}

// Returns the block's residual stream for `embedded` [tokens, hidden] and the model's `states`.
Tensor Joined(const Tensor& embedded, const Tensor& states, const Checkpoint& mtp,
              const Runtime& runtime) {
  const ModelConfig& config = mtp.config();
  const auto weight = [&](const std::string& part) {
    return mtp.Weight(mtp.inventory().roots.InDecoder("join." + part + ".weight"), runtime.device);
  };
  const auto normed = [&](const Tensor& x, const std::string& part) {
    return RmsNorm(x, LoadGain(weight(part), config, runtime), config.norm_epsilon, runtime);
  };
  const auto mapped = [&](const Tensor& x, const std::string& part) {
    return Linear(x, LoadWeight(weight(part), runtime), runtime);
  };
  const Tensor tokens = normed(embedded, "embedding_norm");
  const Tensor earlier = normed(states, "hidden_norm");
  if (config.streams == 1) return mapped(at::cat({tokens, earlier}, 1), "both");
  return mapped(earlier.view({-1, config.hidden}), "hidden")
      .view({-1, config.streams, config.hidden})
      .add_(mapped(tokens, "embedding").unsqueeze(1))
      .flatten(1);
}

}  // namespace

MtpWalk::MtpWalk(const Variant& model, const Checkpoint& mtp, std::vector<Tokens> sequences,
                 const Runtime& runtime)
    : runtime_(runtime), input_(at::empty({0})) {
  const ModelConfig& config = model.checkpoint().config();
  CutTo(sequences, TokensThatFit(model, sequences, TokensOf(sequences), BytesPerToken(config),
                                 "multi-token prediction use", runtime));
  if (sequences.empty()) return;
  std::vector<int64_t> with_next;  // the rows of the tokens that have a next one
  std::vector<int64_t> firsts;     // the block's rows at which the sequences begin
  for (const Tokens& sequence : sequences) {
    const int64_t row = std::ssize(with_next) + std::ssize(firsts);
    firsts.push_back(std::ssize(with_next));
    for (int64_t place = 0; place + 1 < std::ssize(sequence); ++place)
      with_next.push_back(row + place);
    shifted_.emplace_back(sequence.begin() + 1, sequence.end());
  }

  LayerWalk walk(model, sequences, TokensOf(sequences) * BytesPerToken(config), runtime);
  Progress progress(Concat("running ", TokensOf(sequences), " tokens for multi-token prediction"),
                    config.layers);
  const Tensor stream = walk.Embed();
  const Tensor rows = Indices(with_next, runtime.device);
  const Tensor embedded = stream.slice(1, 0, config.hidden).index_select(0, rows + 1);
  if (config.family->mtp.blanks_first_token)
    embedded.index_fill_(0, Indices(firsts, runtime.device), 0);
  const Tensor states = ThroughLayers(stream, model, walk, {}, &progress);
  wanted_ = Likeliest(states.index_select(0, rows + 1), model.checkpoint(), runtime);
  input_ = Joined(embedded, (mtp.config().streams > 1 ? stream : states).index_select(0, rows), mtp,
                  runtime);
}

double MtpWalk::Run(const Variant& block, const Visitor& visit) const {
  LayerWalk walk(block, shifted_, tokens() * BytesPerToken(block.checkpoint().config()), runtime_);
  const Tensor states = ThroughLayers(input_.clone(), block, walk, visit, nullptr);
  return (Likeliest(states, block.checkpoint(), runtime_) == wanted_)
      .to(at::kDouble)
      .mean()
      .item<double>();
}

}  // namespace winnow
