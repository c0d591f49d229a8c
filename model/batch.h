#pragma once

#include <span>
#include <vector>

#include "checkpoint/config.h"
#include "ops/attention.h"
#include "ops/runtime.h"

namespace winnow {

// The next token of a sequence whose earlier ones are in the KV cache.
struct Continuation {
  Token token;
  int64_t position;
};

// Tokens that go through a layer together, packed without padding: first one token for each
// continued sequence, then whole sequences. With a KV cache, the i-th of these is the cache's row
// i.
struct Batch {
  Batch(std::span<const Continuation> continuations, std::span<const Tokens> sequences,
        const ModelConfig& config, const Runtime& runtime);

  int64_t size() const { return tokens.numel(); }

  int64_t continued;
  std::vector<int64_t> lengths;  // of the whole sequences
  Tensor tokens;                 // int64 [tokens], on the CPU
  Tensor rows;                   // int64 [tokens]: the sequence that each token is in
  Tensor positions;              // int64 [tokens]
  Tensor visible;                // bool [continued, longest]: what each continuation attends to
  Rotary rotary;
};

}  // namespace winnow
