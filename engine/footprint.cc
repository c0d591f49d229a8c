// The temporaries are upper estimates, from counting the tensors that the operations hold at once.

#include "engine/footprint.h"

#include "checkpoint/family/expected_weights.h"
#include "cuda/score_compare.h"
#include "model/layer_weights.h"
#include "ops/linear.h"
#include "ops/workspace.h"

namespace winnow {
namespace {

int64_t SizeOf(at::ScalarType type) { return static_cast<int64_t>(at::elementSize(type)); }

int64_t ScoringWorkspace(const ModelConfig& config, const Runtime& runtime) {
  const bool gpu = runtime.on_device();
  const int64_t vocabulary = config.vocabulary;
  // Two models' logits for some rows, and for a plain form several tensors like those.
  int64_t scoring =
      gpu ? cuda::CompareWorkspaceWithin(runtime.memory) : vocabulary * 2 * kComparedRows * 4;
  if (!runtime.tuned)
    scoring = std::max(kLeastPlainRows * vocabulary, PlainLogitsAtOnce(gpu)) * 4 * 8;
  return scoring;
}

// Each in bytes, and the most of any block or layer.
struct LargestBlocks {
  // `number` is the size of a temporary's element.
  LargestBlocks(const ModelConfig& config, const Runtime& runtime, int64_t number) {
    for (const std::vector<NormedBlock>& layer : config.blocks) {
      int64_t layer_derived = 0;
      for (const NormedBlock& normed : layer) {
        BlockMemory memory = normed.block->Memory(runtime);
        if (normed.connection) memory.token_bytes += 16 * config.stream_size();  // 4 in float32
        int64_t& token = normed.block->mixes_tokens() ? mixer : feed_forward;
        token = std::max(token, number * memory.token_numbers + memory.token_bytes);
        workspace = std::max(workspace, memory.workspace_bytes);
        layer_derived += number * memory.derived_numbers;
      }
      derived = std::max(derived, layer_derived);
    }
  }

  int64_t mixer = 0;
  int64_t feed_forward = 0;
  int64_t workspace = 0;
  int64_t derived = 0;
};

}  // namespace

ExpertCensus ExpertCensus::Of(const Variant& variant) {
  ExpertCensus census{.computed = variant.Computes(), .width = variant.width()};
  for (const auto& [layer, plan] : variant.plan().layers) {
    census.most = std::max(census.most, std::ssize(plan.experts));
    census.total += std::ssize(plan.experts);
  }
  return census;
}

Footprint::Footprint(const ModelConfig& config, at::ScalarType stored, const ExpertCensus& census,
                     const Runtime& runtime) {
  const WeightCounts counts = CountWeights(config);
  const Quantization& quantization = config.quantization;
  const bool mapped = StaysMapped(config, stored, runtime);
  const bool gpu = runtime.on_device();
  const int64_t weight =
      SizeOf(LoadedType(quantization.decodes_to_float32 ? at::kFloat : stored, runtime));
  // The CPU's kernels keep float32 temporaries in any arithmetic.
  const int64_t number = SizeOf(gpu ? runtime.dtype : AccumulationType(runtime.dtype));
  const int64_t hidden = config.hidden;

  free_to_load = mapped && !census.computed;
  head = counts.embedding * weight;
  embedding = gpu || (mapped && config.tied_head) ? 0 : counts.embedding * SizeOf(stored);
  const int64_t router =
      counts.router_slot * config.experts * 2 * number +
      (config.table_layers.empty() ? 0 : int64_t{8} * config.vocabulary * config.top_k);
  const LargestBlocks blocks(config, runtime, number);
  trunk = counts.largest_trunk * weight + router + blocks.derived;
  expert = (census.width > 0 ? ExpertParameters(config, census.width) : counts.expert) * weight;
  experts = census.most;
  all = head + embedding + counts.trunks * weight + config.layers * (router + blocks.derived) +
        census.total * expert;

  // What is copied or decoded is for a while there twice, and once in float32.
  int64_t loading = 0;
  if (gpu ? quantization.kind != Quantization::kNone : !mapped) {
    loading = counts.largest_trunk * std::max<int64_t>(quantization.decoding_bytes, SizeOf(stored));
  }
  if (quantization.has_quantized_head)
    loading = std::max(loading, counts.embedding * quantization.decoding_bytes);
  if (!mapped) loading = std::max(loading, 8 * counts.expert);
  if (census.computed && !gpu) loading = std::max(loading, MergeBytes(config));
  workspace = loading + ScoringWorkspace(config, runtime) + blocks.workspace;

  stream = SizeOf(runtime.dtype) * config.stream_size() + 4 * config.kept_choices;
  mixer = blocks.mixer;
  feed_forward = blocks.feed_forward;
  in_blocks = number * 2 * config.top_k * hidden;
}

}  // namespace winnow
