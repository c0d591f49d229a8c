#include "model/batch.h"

namespace winnow {

Batch::Batch(std::span<const Continuation> continuations, std::span<const Tokens> sequences,
             const ModelConfig& config, const Runtime& runtime)
    : continued(std::ssize(continuations)) {
  Tokens ids;
  std::vector<int64_t> row_of;
  std::vector<int64_t> position_of;
  int64_t row = 0;
  int64_t longest = 0;
  const auto add = [&](Token token, int64_t position) {
    ids.push_back(token);
    row_of.push_back(row);
    position_of.push_back(position);
  };
  for (const Continuation& continuation : continuations) {
    add(continuation.token, continuation.position);
    longest = std::max(longest, continuation.position + 1);
    ++row;
  }
  for (const Tokens& sequence : sequences) {
    for (int64_t i = 0; i < std::ssize(sequence); ++i) add(sequence[i], i);
    if (!sequence.empty()) lengths.push_back(std::ssize(sequence));
    ++row;
  }
  tokens = Indices(ids);
  rows = Indices(row_of, runtime.device);
  positions = Indices(position_of, runtime.device);
  visible =
      at::arange(longest, positions.options()) <= positions.slice(0, 0, continued).unsqueeze(1);
  rotary = RotaryAt(positions, config.head_dim, config.rope_theta, runtime.dtype);
}

}  // namespace winnow
