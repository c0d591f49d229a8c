#include "model/batch.h"

namespace winnow {

Batch::Batch(std::span<const Continuation> continuations, std::span<const Tokens> sequences,
             std::span<const int64_t> cache_rows, const ModelConfig& config, const Runtime& runtime)
    : continued(std::ssize(continuations)) {
  Tokens ids;
  std::vector<int64_t> lengths;
  std::vector<int64_t> row_of;
  std::vector<int64_t> position_of;
  const auto add = [&](const Continuation& next) {
    ids.push_back(next.token);
    row_of.push_back(next.row);
    position_of.push_back(next.position);
  };
  for (const Continuation& continuation : continuations) add(continuation);
  for (size_t index = 0; index < sequences.size(); ++index) {
    const Tokens& sequence = sequences[index];
    const int64_t row = cache_rows.empty() ? 0 : cache_rows[index];
    for (int64_t i = 0; i < std::ssize(sequence); ++i) add({sequence[i], row, i});
    if (sequence.empty()) continue;
    lengths.push_back(std::ssize(sequence));
    rows.push_back(row);
  }
  packing = Packing::Of(std::move(lengths), runtime.device);
  tokens = Indices(ids);
  places = {Indices(row_of, runtime.device), Indices(position_of, runtime.device)};
  const AttentionConfig& attention = config.attention;
  const Tensor frequencies = attention.rope.frequencies.to(runtime.device);
  rotary = RotaryAt(places.positions, frequencies, attention.rope.scale, runtime.dtype,
                    attention.rotary ? attention.head_dim / 2 - frequencies.numel() : 0);
  if (attention.pair_order.defined()) pair_order = attention.pair_order.to(runtime.device);
}

Tensor Batch::Embedded(const Checkpoint& checkpoint, const Runtime& runtime) const {
  const Tensor rows = checkpoint.Embedding().index_select(0, tokens);
  const ModelConfig& config = checkpoint.config();
  const Tensor one = rows.to(runtime.device).to(runtime.dtype).mul_(config.embedding_scale);
  return config.streams == 1 ? one : one.repeat({1, config.streams});
}

}  // namespace winnow
