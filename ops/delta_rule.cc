#include "ops/delta_rule.h"

#include <cmath>

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linalg_solve_triangular.h>

#include "ops/autograd.h"

namespace winnow {
namespace {

constexpr int64_t kChunk = 64;

// [tokens, heads, size] to [chunks, heads, kChunk, size]. A token of zeros changes no state.
Tensor Chunked(const Tensor& x) {
  const int64_t missing = (kChunk - x.size(0) % kChunk) % kChunk;
  return at::constant_pad_nd(x, {0, 0, 0, 0, 0, missing})
      .unflatten(0, {-1, kChunk})
      .transpose(1, 2)
      .contiguous();
}

// For the tokens j <= i of each chunk, returns [..., kChunk, kChunk] with the sum over d of
// x[i][d] key[j][d] exp(log_decay[i][d] - log_decay[j][d]). `log_decay` is a running sum.
//
// With a rate for each d, the exponential must be split between the two factors. Neither part
// exceeds 1 if the split is at a token between j and i. So blocks along the diagonal are joined in
// pairs, with the split between the two, until one block is left.
Tensor DecayedProducts(const Tensor& x, const Tensor& key, const Tensor& log_decay) {
  const auto decay = [&](const Tensor& later, const Tensor& earlier) {
    return (later - earlier).to(key.scalar_type()).clamp_max_(0).exp_();
  };
  if (log_decay.size(-1) == 1) return x.matmul(key.mT()) * decay(log_decay, log_decay.mT()).tril();
  Tensor blocks = (x * key).sum(-1).unsqueeze(-1).unsqueeze(-1);  // [..., blocks, size, size]
  for (int64_t size = 1; size < kChunk; size *= 2) {
    const auto half = [&](const Tensor& all, int64_t which) {
      return all.unflatten(-2, {-1, 2, size}).select(-3, which);
    };
    const Tensor split = half(log_decay, 0).slice(-2, -1);
    const Tensor across = (half(x, 1) * decay(half(log_decay, 1), split))
                              .matmul((half(key, 0) * decay(split, half(log_decay, 0))).mT());
    const std::vector<Tensor> pair = blocks.unflatten(-3, {-1, 2}).unbind(-3);
    blocks = at::cat(
        {at::cat({pair[0], across.new_zeros(across.sizes())}, -1), at::cat({across, pair[1]}, -1)},
        -2);
  }
  return blocks.squeeze(-3);
}

}  // namespace

// Within a chunk that starts from S, let d_i be the decay up to token i, and u_i what it writes.
// Then u_i + beta_i sum_{j<i} (d_i / d_j) (k_i . k_j) u_j = beta_i (v_i - d_i S'k_i): a triangular
// system that is linear in S, and so is solved for all chunks before any S is known.
Tensor DeltaRuleAlong(const DeltaInputs& inputs, const Tensor& state) {
  const Tensor query = Chunked(inputs.query);
  const Tensor key = Chunked(inputs.key);
  const at::ScalarType type = key.scalar_type();
  // Differences of these long sums would lose digits in float32.
  const Tensor log_decay = Chunked(inputs.log_decay).cumsum(2, at::kDouble);
  const Tensor decay = log_decay.exp().to(type);

  Tensor from_values = Chunked(inputs.value);
  Tensor from_state;
  Tensor reads_writes;
  if (inputs.beta.defined()) {
    const Tensor beta = Chunked(inputs.beta.unsqueeze(2));
    const Tensor products = DecayedProducts(at::stack({query, key}), key, log_decay);
    const Tensor solved = at::linalg_solve_triangular(
        products[1] * beta, at::cat({from_values, key * decay}, 3).mul_(beta), /*upper=*/false,
        /*left=*/true, /*unitriangular=*/true);
    from_values = solved.slice(3, 0, state.size(2));
    from_state = solved.slice(3, state.size(2));
    reads_writes = products[0];
  } else {
    reads_writes = DecayedProducts(query, key, log_decay);
  }
  const Tensor reads_state = query * decay;
  const Tensor lasting_keys = (key * (log_decay.slice(2, -1) - log_decay).to(type).exp_()).mT();

  std::vector<Tensor> reads;
  for (int64_t chunk = 0; chunk < key.size(0); ++chunk) {
    // Autograd saves the state even while that is still a constant.
    const Tensor before = Tracked(from_values, query) ? state.clone() : state;
    Tensor writes = from_values[chunk];
    if (from_state.defined()) writes = writes.baddbmm(from_state[chunk], before, 1, -1);
    reads.push_back(reads_state[chunk].bmm(before).baddbmm_(reads_writes[chunk], writes));
    state.mul_(decay[chunk].slice(1, -1).mT()).baddbmm_(lasting_keys[chunk], writes);
  }
  return at::cat(reads, 1).slice(1, 0, inputs.key.size(0)).transpose(0, 1);
}

Tensor DeltaRuleStep(const DeltaInputs& inputs, const Tensor& states) {
  states.mul_(inputs.log_decay.exp().unsqueeze(3));
  Tensor writes = inputs.value;
  if (inputs.beta.defined()) {
    const Tensor known = inputs.key.unsqueeze(2).matmul(states).squeeze(2);
    writes = (writes - known).mul_(inputs.beta.unsqueeze(2));
  }
  states.addcmul_(inputs.key.unsqueeze(3), writes.unsqueeze(2));
  return inputs.query.unsqueeze(2).matmul(states).squeeze(2);
}

}  // namespace winnow
