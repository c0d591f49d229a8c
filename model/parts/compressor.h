// DeepSeek-V4's compression of each pool of tokens into one vector, by a gated mean.
#pragma once

#include "model/parts/indexer.h"

namespace winnow {

// Returns `heads` [tokens, heads, size] with their last numbers turned in pairs of neighbours.
inline Tensor TurnedAtEnd(const Tensor& heads, const Rotary& rotary) {
  return Rotated(heads, rotary, heads.size(2) - 2 * rotary.cos.size(1), /*interleaved=*/true);
}

class Compressor {
 public:
  // Adds its weights to `weights`, under "compressor". If the pools `overlap`, each vector also
  // takes from the pool before its own.
  Compressor(const Extent& size, const Extent& pool, bool overlap, Rope rope,
             const ModelConfig& config, WeightList& weights);

  int64_t pool() const { return pool_; }
  // Returns the numbers that it keeps for each token: values, and as many gates.
  int64_t entry_size() const { return 2 * values_.weight.extents[0].size; }
  // Returns the functions `entries` and `keys`, which must not outlive the compressor.
  IndexerFunctions Load(const LayerSource& source) const;

 private:
  Tensor Compressed(const Tensor& bias, const Tensor& gain, const Tensor& history,
                    const BlockCall& call) const;

  int64_t pool_;
  bool overlap_;
  Rope rope_;
  ExpectedLinear values_;
  ExpectedLinear gates_;
  ExpectedWeight gate_bias_;  // for each place in a pool
  ExpectedWeight norm_;
};

}  // namespace winnow
