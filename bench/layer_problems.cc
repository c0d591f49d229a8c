#include "bench/layer_problems.h"

#include "calibration/statistic.h"
#include "model/layer.h"
#include "ops/graph.h"
#include "ops/linear.h"

namespace winnow {
namespace {

// One layer of Qwen3-MoE, or of Mixtral for a shape without the norm of queries and keys.
ModelConfig ConfigOf(const KernelShape& shape) {
  const auto is_it = [&](const Family& family) {
    return family.model_types[0] == (shape.qk_norm ? "qwen3_moe" : "mixtral");
  };
  const Json json = {{"num_attention_heads", shape.heads},
                     {"num_key_value_heads", shape.kv_heads},
                     {"head_dim", shape.head_dim},
                     {"max_position_embeddings", 4096}};
  ModelConfig config{.family = &*std::ranges::find_if(Families(), is_it),
                     .hidden = static_cast<int>(shape.hidden),
                     .layers = 1,
                     .norm_epsilon = 1e-6,
                     .moe_layers = {0}};
  config.attention = ReadAttention(json, config.family->attention, config.hidden);
  config.blocks = ReadBlocks(json, config);
  return config;
}

LayerWeights RandomLayer(const ModelConfig& config, ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const auto draw = [&](const ExpectedWeight& weight) {
    const std::vector<int64_t> sizes = weight.shape();
    return sizes.size() == 1 ? at::zeros(sizes) + 1 : inputs.Weight(sizes[0], sizes[1]);
  };
  LayerWeights layer = LoadTrunk({draw, config, runtime}, 0);
  layer.router = {LoadRouter(inputs.Weight(shape.experts, shape.hidden), {}, runtime),
                  at::arange(shape.experts, runtime.options().dtype(at::kLong)), shape.experts,
                  shape.top_k};
  layer.experts = ExpertBlocks(RandomExperts(shape.experts, inputs));
  return layer;
}

// For tokens that each attend to this many positions on average.
double Flops(const KernelShape& shape, int64_t attended) {
  const int64_t weights = shape.hidden * (2 * (shape.heads + shape.kv_heads) * shape.head_dim +
                                          shape.experts + 3 * shape.top_k * shape.width);
  return 2.0 * static_cast<double>(shape.tokens *
                                   (weights + 2 * attended * shape.heads * shape.head_dim));
}

// Takes these statistics, as calibration does.
MoeObserver ObserverOf(const std::vector<std::string>& names, const ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const MoeShape moe{static_cast<int>(shape.experts), static_cast<int>(shape.top_k),
                     static_cast<int>(shape.hidden), static_cast<int>(shape.width), 1};
  const auto totals = std::make_shared<std::map<std::string, Tensor>>();
  std::vector<Registry<Statistic>::Instance> statistics;
  for (const std::string& name : names) {
    const Statistic& statistic = *statistics.emplace_back(StatisticRegistry().Make(name)).object;
    for (const Field& field : statistic.fields(moe)) {
      (*totals)[name + field.name] =
          at::zeros(field.shape, inputs.runtime().options().dtype(at::kDouble));
    }
  }
  return [=](const MoeBatch& batch) {
    for (size_t i = 0; i < names.size(); ++i) {
      const Statistic& statistic = *statistics[i].object;
      Accumulators accumulators(statistic.fields(moe), *totals, names[i], shape.tokens);
      statistic.Observe(batch, accumulators);
    }
  };
}

Problem PassProblem(const std::vector<std::string>& statistics, ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  std::vector<Tokens> sequences;
  for (int64_t left = shape.tokens; left > 0; left -= shape.positions) {
    sequences.emplace_back(std::min(left, shape.positions));
  }
  const ModelConfig config = ConfigOf(shape);
  const Batch batch({}, sequences, {}, config, runtime);
  const LayerWeights weights = RandomLayer(config, inputs);
  const Tensor input = inputs.Values({shape.tokens, shape.hidden});
  const LayerPass pass{.observer = ObserverOf(statistics, inputs)};
  const auto run = [=]() -> Problem::Results {
    const Tensor stream = input.clone();
    RunLayer(stream, batch, weights, pass, config, runtime);
    return {stream};
  };
  return {.run = run,
          .flops = Flops(shape, std::min(shape.tokens, shape.positions) / 2),
          .rounds_midway = true};
}

}  // namespace

Problem LayerProblem(ProblemInputs& inputs) { return PassProblem({"count", "gated-norm"}, inputs); }

Problem MergingLayerProblem(ProblemInputs& inputs) {
  Problem problem =
      PassProblem({"count", "gated-norm", "router-gram", "gated-output", "dense-output"}, inputs);
  const KernelShape& shape = inputs.shape();
  problem.flops +=
      4.0 * static_cast<double>(shape.tokens * shape.experts * shape.hidden * shape.width);
  return problem;
}

Problem LayerStepProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  std::vector<Continuation> continuations(shape.tokens);
  for (int64_t row = 0; row < shape.tokens; ++row)
    continuations[row] = {0, row, shape.positions - 1};
  const ModelConfig config = ConfigOf(shape);
  const Batch batch(continuations, {}, {}, config, runtime);
  const LayerWeights weights = RandomLayer(config, inputs);
  const Tensor input = inputs.Values({shape.tokens, shape.hidden});
  const std::vector<int64_t> cached = {shape.tokens, shape.kv_heads, shape.positions,
                                       shape.head_dim};
  LayerCache cache(weights.blocks.size());
  cache[0] = {inputs.Values(cached), inputs.Values(cached)};
  const auto step = [=] {
    Tensor stream = input.clone();
    RunLayer(stream, batch, weights, {.cache = &cache}, config, runtime);
    return stream;
  };
  Runtime recording = runtime;
  recording.tuned = !weights.experts.WaitsForHost(shape.tokens * shape.top_k, runtime);
  const auto graph = std::make_shared<Graph>(step, recording);
  return {.run = [graph]() -> Problem::Results { return {graph->Run()}; },
          .flops = Flops(shape, shape.positions),
          .rounds_midway = true};
}

}  // namespace winnow
