// What the recurrent blocks have in common: a short causal convolution of each channel, and then,
// in most of them, a state that follows ops/delta_rule.h.
#pragma once

#include "model/block_call.h"
#include "ops/delta_rule.h"

namespace winnow {

// The sizes of a block's convolution and state.
struct RecurrenceShape {
  int64_t channels;
  int64_t kernel;
  std::vector<int64_t> state;  // {heads, key_dim, value_dim}; empty if there is none
  int64_t dilation = 1;        // the distance between the tokens that the convolution takes
  int64_t first_channel = 0;   // where the channels begin among the columns of the block's rows

  // Returns how many earlier tokens the convolution needs.
  int64_t reach() const { return (kernel - 1) * dilation; }
  // Returns what Block::Cache() must begin with: those tokens' channels, and any state.
  std::vector<CachedTensor> Cache(at::ScalarType dtype) const;
  // Returns an upper estimate of the temporaries of RunRecurrence() for rows of `columns` numbers.
  int64_t WorkspaceBytes(int64_t columns, const Runtime& runtime) const;
};

// The weights of a convolution, in the accumulation type.
struct Convolution {
  Tensor taps;  // [kernel, channels], the oldest token's first
  Tensor bias;  // [channels], or undefined

  // Loads `weights`, each [channels, 1, kernel], as one convolution over all their channels.
  static Convolution Load(const LayerSource& source, const std::vector<ExpectedWeight>& weights,
                          const ExpectedWeight& bias = {});
};

// Advances the state over some tokens, and returns what they read: [tokens, heads, value_dim].
using Scan = std::function<Tensor(const DeltaInputs&)>;
// The rest of a block's work on some tokens. It takes their rows and their convolved channels, both
// in the accumulation type, calls the Scan once if there is a state, and returns a row for each.
using AfterConvolution =
    std::function<Tensor(const Tensor& rows, const Tensor& convolved, const Scan& scan)>;

// Takes the batch's `rows` [tokens, columns] through the convolution and `finish`, and keeps the
// cache up to date. A whole sequence goes in spans of a few hundred tokens or more. Returns what
// `finish` gives, in the type of `rows`.
Tensor RunRecurrence(const Tensor& rows, const RecurrenceShape& shape,
                     const Convolution& convolution, const BlockCall& call,
                     const AfterConvolution& finish);

// Returns each vector along the last axis scaled to the length `length`.
inline Tensor OfLength(const Tensor& vectors, double length) {
  return vectors * vectors.square().sum(-1, /*keepdim=*/true).add_(1e-6).rsqrt_().mul(length);
}

}  // namespace winnow
