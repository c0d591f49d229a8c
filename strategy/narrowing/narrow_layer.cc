#include "strategy/narrowing/narrow_layer.h"

#include <ATen/ops/linalg_cholesky.h>

#include "checkpoint/family/expected_weights.h"
#include "distributed/collectives.h"
#include "model/layer_weights.h"
#include "strategy/narrowing/wide_expert.h"
#include "strategy/repair.h"

namespace winnow {
namespace {

// The correction is damped, and more so the fewer tokens an expert has for each neuron, since it
// would fit their noise.
double CorrectionDamping(int width, double tokens) { return 0.2 + 4 * width / (tokens + 1); }

// An expert whose neurons are chosen. Each row of a tensor is weighted as its token's error is.
struct Chosen {
  Tensor tokens;
  Tensor activations;  // float32 [tokens, width]
  Tensor neurons;
  // "down", unless the criterion left it alone; and the Cholesky factor of the damped Gram matrix
  // of the kept neurons, as "factor". They may be on the host or on the disk.
  NamedTensors parked;
};

class LayerNarrower {
 public:
  LayerNarrower(const NarrowingSite& site, const Narrowing& narrowing, const Examples& examples)
      : site_(site),
        checkpoint_(site.variant.checkpoint()),
        plan_(site.variant.plan().layers.at(site.layer)),
        criterion_(NeuronCriterionRegistry().Make(narrowing.neurons)),
        x_(examples.x),
        scales_(examples.weights.sqrt().unsqueeze(1)),
        missing_(examples.target * scales_) {
    if (x_.size(0) == 0) {
      routing_ = {x_.new_zeros({0, 1}, at::kLong), x_.new_zeros({0, 1}, at::kFloat)};
      return;
    }
    const Router router = LoadRouter(site.variant, site.layer, site.runtime);
    routing_ = Route(Restricted(RouterLogits(x_, router, site.runtime), TableSlots(x_, router)),
                     router, site.runtime);
  }

  void Run(const std::function<void(int, const Expert&)>& take) {
    std::vector<Chosen> all;
    all.reserve(plan_.slots.size());
    for (int slot = 0; slot < std::ssize(plan_.slots); ++slot) {
      all.push_back(Choose(slot));
      EvictExpert(checkpoint_, site_.layer, plan_.slots[slot].router_row, site_.runtime);
    }
    for (size_t slot = 0; slot < all.size(); ++slot) {
      const Chosen chosen = std::move(all[slot]);
      const auto [source, expert] = plan_.slots[slot];
      const Tensor down = chosen.parked.empty() ? Tensor() : Corrected(chosen);
      take(expert, Narrowed(checkpoint_.ExpertAt(site_.layer, source), {chosen.neurons, down}));
      EvictExpert(checkpoint_, site_.layer, source, site_.runtime);
    }
  }

 private:
  // Takes the narrowed expert's output off `missing_`.
  Chosen Choose(int slot) {
    const WideExpert expert(checkpoint_, site_.layer, plan_.slots[slot].router_row, site_.runtime);
    const ExpertTokens tokens = ExpertTokens::Of(routing_, slot);
    const Tensor scales = scales_.index_select(0, tokens.indices);
    const Tensor all = expert.Activations(x_, tokens).mul_(scales);
    const Tensor gram = Product(all.t(), all, site_.runtime);
    const Tensor count = gram.new_full({1}, all.size(0));
    SumOverRanks({gram, count});
    KeptNeurons kept = expert.Choose(criterion_, gram, site_.variant.width());
    // Processors of different kinds might break a near tie differently.
    CopyFromLead(kept.neurons);
    if (!kept.down.defined()) return {.neurons = kept.neurons};
    kept.down = kept.down.contiguous();
    CopyFromLead(kept.down);

    const Tensor activations = all.index_select(1, kept.neurons);
    missing_.index_add_(
        0, tokens.indices,
        expert.Output(activations, kept.down, {tokens.indices, tokens.gates * scales}), -1);
    const Tensor damped =
        Damped(gram, CorrectionDamping(site_.variant.width(), count.item<double>()))
            .index_select(0, kept.neurons)
            .index_select(1, kept.neurons);
    const Tensor factor =
        at::linalg_cholesky(damped) * gram.diagonal().mean().clamp_min(1e-30).sqrt();
    return {tokens.indices, activations, kept.neurons,
            Parked({{"down", kept.down}, {"factor", factor}})};
  }

  // Takes the correction's effect off `missing_`, so that later experts do not repeat it.
  Tensor Corrected(const Chosen& chosen) {
    const auto own = [&](const char* name) { return chosen.parked.at(name).to(x_.device()); };
    const Tensor products =
        Product(chosen.activations.t(), missing_.index_select(0, chosen.tokens), site_.runtime);
    SumOverRanks({products});
    const Tensor change = products.cholesky_solve(own("factor"));
    missing_.index_add_(0, chosen.tokens, Product(chosen.activations, change, site_.runtime), -1);
    return own("down") + change.t();
  }

  NamedTensors Parked(NamedTensors tensors) {
    for (const auto& [name, tensor] : tensors)
      parked_bytes_ += static_cast<int64_t>(tensor.nbytes());
    const ModelConfig& config = checkpoint_.config();
    const int64_t spare = site_.room - WideExpert::WorkingBytes(config) -
                          x_.size(0) * NarrowingBytesPerToken(config, site_.variant.width());
    if (parked_bytes_ <= spare / 2) return tensors;
    for (auto& [name, tensor] : tensors) tensor = tensor.cpu().contiguous();
    return site_.scratch.empty() ? tensors : Spill(tensors, site_.scratch);
  }

  const NarrowingSite& site_;
  const Checkpoint& checkpoint_;
  const LayerPlan& plan_;
  const Registry<NeuronCriterion>::Instance criterion_;
  const Tensor x_;
  const Tensor scales_;   // [tokens, 1]: the roots of the tokens' weights
  const Tensor missing_;  // what the experts so far leave of the target, times `scales_`
  Routing routing_;
  int64_t parked_bytes_ = 0;
};

}  // namespace

void NarrowLayer(const NarrowingSite& site, const Narrowing& narrowing, const Examples& examples,
                 const KeepExpert& keep) {
  LayerPlan plan = site.variant.plan().layers.at(site.layer);
  StoredBySource stored;
  LayerNarrower(site, narrowing, examples).Run([&](int index, const Expert& expert) {
    const StoredExpert own = site.variant.Encoded(site.layer, index, expert);
    const std::vector<int> sources = SourcesOf(plan.experts[index]);
    plan.experts[index] = Fitted{sources};
    if (keep) {
      stored[sources[0]] = keep(index, own);
    } else {
      stored[sources[0]] = site.scratch.empty() ? own : Spill(own, site.scratch);
    }
  });
  site.variant.Revise(site.layer, std::move(plan), std::move(stored));
}

// An error counts against the stream's size before the block, which does better than that after it,
// but against no less than half of the latter. A block can make a first token's stream a thousand
// times as large, and such a token would otherwise outweigh all the others together.
Tensor NarrowingWeights(const Tensor& token_weights, const Tensor& before, const Tensor& after) {
  return token_weights / before.maximum(after / 4);
}

// What is missing of the target, and the kept activations of each choice.
int64_t NarrowingBytesPerToken(const ModelConfig& config, int width) {
  return 4 * (config.hidden + int64_t{config.top_k} * width) + WideExpert::BytesPerToken(config);
}

double NarrowingFlops(const ModelConfig& config, LayerShape shape, int64_t tokens) {
  const double hidden = config.hidden;
  const double neurons = config.expert_width;
  // The activations, their Gram matrix, and three products of the kept ones with outputs.
  const double per_choice = 2 * hidden * neurons + neurons * neurons + 3 * hidden * shape.width;
  // An inverse, and the updates for the removed neurons.
  const double per_expert =
      neurons * (neurons * neurons + (neurons - shape.width) * (hidden + neurons));
  return 2 * (static_cast<double>(tokens) * config.top_k * per_choice + shape.experts * per_expert);
}

// A token takes about four times as long as in calibration, so a quarter of them takes about as
// long as that. A tiny model takes all of them in seconds.
int64_t NarrowingTokens(const Narrowing& narrowing, const ModelConfig& config, int64_t available) {
  const int64_t experts = config.experts * std::ssize(config.moe_layers);
  const bool tiny = experts * ExpertParameters(config, config.expert_width) < kTinyModelWeights;
  const int64_t usual = std::clamp<int64_t>(available / (tiny ? 1 : 4), 8'192, 131'072);
  return std::min(available, narrowing.tokens > 0 ? narrowing.tokens : usual);
}

}  // namespace winnow
