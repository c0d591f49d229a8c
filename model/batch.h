#pragma once

#include <span>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "ops/cached_attention.h"
#include "ops/packed_attention.h"

namespace winnow {

// The next token of a sequence whose earlier ones are in a row of the KV cache.
struct Continuation {
  Token token;
  int64_t row;
  int64_t position;
};

// Tokens that go through a layer together, packed without padding: first one token for each
// continued sequence, then whole sequences.
struct Batch {
  Batch() = default;
  // `cache_rows` gives each whole sequence its row of the KV cache, and is empty if there is none.
  Batch(std::span<const Continuation> continuations, std::span<const Tokens> sequences,
        std::span<const int64_t> cache_rows, const ModelConfig& config, const Runtime& runtime);

  // The number of tokens in the batch.
  int64_t size() const { return tokens.numel(); }
  // Returns the tokens' embeddings once for each residual stream: [tokens, streams * hidden].
  Tensor Embedded(const Checkpoint& checkpoint, const Runtime& runtime) const;

  // Returns the KV cache rows and positions of the continuations, without the whole sequences.
  CachePlaces ContinuedPlaces() const {
    return {places.rows.slice(0, 0, continued), places.positions.slice(0, 0, continued)};
  }

  int64_t continued = 0;      // the number of continuations, which are the first tokens
  Packing packing;            // of the whole sequences
  std::vector<int64_t> rows;  // each whole sequence's row of the KV cache
  Tensor tokens;              // int64 [tokens], on the CPU
  CachePlaces places;         // each token's row and position in the KV cache
  Rotary rotary;              // the cosines and sines for each token's position
  Tensor pair_order;          // AttentionConfig::pair_order, on the device
};

}  // namespace winnow
