// From a row of products to its logits and their softmax state: what the scoring kernels share.
#pragma once

#include <cfloat>

#include "cuda/kernel.h"
#include "cuda/softmax_state.h"

namespace winnow::cuda {

// A model's final hidden states and output head. With z = scale * (hidden * transpose(weight) +
// bias), the logits are cap * tanh(z / cap), or z if there is no cap. T is float, Bfloat16 or
// Float16.
template <typename T>
struct ScoredModel {
  const T* hidden;  // [tokens, width]
  const T* weight;  // [vocabulary, width]
  const T* bias;    // [vocabulary], 16-byte aligned; or null
  int64_t width;
  float scale;
  float cap;  // 0 for none

  // Few models have a bias or a cap. A loop that is given Bare() is compiled without either.
  WINNOW_HOST_DEVICE bool IsBare() const { return bias == nullptr && cap == 0; }
  WINNOW_HOST_DEVICE ScoredModel Bare() const { return {hidden, weight, nullptr, width, scale, 0}; }
};

// The inputs and outputs of ScoreInTiles() and ScoreFused().
template <typename T>
struct ScoreProblem {
  ScoredModel<T> model;
  const int64_t* targets;  // [tokens], each below `vocabulary`
  int64_t tokens;
  int64_t vocabulary;
  ScoreOutputs out;
};

// Returns 2^x. On a GPU this is one instruction, accurate to 2 units in the last place.
WINNOW_DEVICE float FastExp2(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return exp2f(x);
#endif
}
// Returns log2(x). On a GPU this is one instruction, accurate to 2^-22 for x from 0.5 to 2.
WINNOW_DEVICE float FastLog2(float x) {
#ifdef __CUDA_ARCH__
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return log2f(x);
#endif
}

inline constexpr float kLog2OfE = 1.44269504F;

// Applies the model's scale and cap in place, to products that already include the bias. Each
// multiplication is an fmaf, which no compiler fuses with what follows, so equal products give
// equal logits everywhere.
template <typename T, int N>
WINNOW_DEVICE void ScaleAndCap(Packet<float, N>& logits, const ScoredModel<T>& model) {
  WINNOW_UNROLL
  for (float& logit : logits.values) logit = fmaf(logit, model.scale, 0);
  if (model.cap > 0) {
    const float inverse = 1 / model.cap;
    WINNOW_UNROLL
    for (float& logit : logits.values) logit = fmaf(tanhf(logit * inverse), model.cap, 0);
  }
}

// Returns the logits of N products that start at `column`, which must be a multiple of N.
template <typename T, int N>
WINNOW_DEVICE Packet<float, N> LogitsOf(Packet<float, N> products, const ScoredModel<T>& model,
                                        int column) {
  if (model.bias != nullptr) {
    const Packet<T, N> bias = Load<N>(model.bias + column);
    WINNOW_UNROLL
    for (int i = 0; i < N; ++i) products.values[i] += Widen(bias.values[i]);
  }
  ScaleAndCap(products, model);
  return products;
}

// Consecutive products of one row.
struct RowPart {
  const float* products;  // [columns], 16-byte aligned
  int first_column;       // a multiple of 8
  int columns;
};

// The logit of a token, or `otherwise` if the part does not hold it.
template <typename T>
WINNOW_DEVICE float LogitAt(const RowPart& part, const ScoredModel<T>& model, int64_t token,
                            float otherwise) {
  const int64_t at = token - part.first_column;
  if (at < 0 || at >= part.columns) return otherwise;
  return LogitsOf(Load<1>(part.products + at), model, static_cast<int>(token)).values[0];
}

// A padding logit. It adds nothing to a state that has also seen a real logit.
inline constexpr float kNoLogit = -FLT_MAX;

// Returns a thread's initial state. Follow it with any number of AddLogits(), then EndScan().
WINNOW_DEVICE SoftmaxState StartScan() { return {kNoLogit, 0, 0, 0, 0}; }

// Adds N logits to `state`. `column_of(i)` is the column of logit i; the columns must increase, and
// exceed all that the state has seen.
template <int N, typename ColumnOf>
WINNOW_DEVICE void AddLogits(SoftmaxState& state, const Packet<float, N>& logits,
                             const ColumnOf& column_of) {
  float top = logits.values[0];
  WINNOW_UNROLL
  for (int i = 1; i < N; ++i) top = fmaxf(top, logits.values[i]);
  if (top > state.max) {
    int at = N - 1;
    WINNOW_UNROLL
    for (int i = N - 2; i >= 0; --i) at = logits.values[i] == top ? i : at;
    state = Rebased(state, top, FastExp2((state.max - top) * kLog2OfE));
    state.argmax = column_of(at);
  }
  float sum = 0;  // apart, or a large total would swallow them one by one
  WINNOW_UNROLL
  for (const float logit : logits.values) {
    const float shifted = logit - state.max;
    const float weight = FastExp2(shifted * kLog2OfE);
    const float weighted = weight * shifted;
    sum += weight;
    state.first += weighted;
    state.second += weighted * shifted;
  }
  state.sum += sum;
}

// Merges the scans of each aligned group of kLanes lanes, for its first lane. The sum is a NaN if a
// logit was not finite.
template <int kLanes, typename Thread>
WINNOW_DEVICE SoftmaxState EndScan(Thread& thread, SoftmaxState state) {
  if (std::isnan(state.first)) state.sum = state.first;
  for (int mask = kLanes / 2; mask > 0; mask /= 2) {
    const auto other = [&](auto value) { return thread.ShuffleXor(value, mask); };
    state = MergeStates(state, {other(state.max), other(state.sum), other(state.first),
                                other(state.second), other(state.argmax)});
  }
  return state;
}

// Returns the softmax state of every kScanners-th packet of `part`, from packet `scanner` on.
template <int kScanners, typename T>
WINNOW_DEVICE SoftmaxState ScanShare(int scanner, const RowPart& part,
                                     const ScoredModel<T>& model) {
  constexpr int kSize = Packet<float>::kSize;
  constexpr int kStep = kScanners * kSize;
  constexpr int kInFlight = 4;  // loads of a thread, to cover the memory's latency
  const int whole = part.columns / kSize * kSize;
  SoftmaxState state = StartScan();
  const auto add = [&](const auto& products, int at) {
    const int column = part.first_column + at;
    AddLogits(state, LogitsOf(products, model, column), [&](int i) { return column + i; });
  };

  int at = scanner * kSize;
  for (; at + (kInFlight - 1) * kStep < whole; at += kInFlight * kStep) {
    Packet<float> packets[kInFlight];
    WINNOW_UNROLL
    for (int i = 0; i < kInFlight; ++i) packets[i] = Load<kSize>(part.products + at + i * kStep);
    WINNOW_UNROLL
    for (int i = 0; i < kInFlight; ++i) add(packets[i], at + i * kStep);
  }
  for (; at < whole; at += kStep) add(Load<kSize>(part.products + at), at);
  at = whole + scanner;
  if (at < part.columns) add(Load<1>(part.products + at), at);
  return state;
}

// Scans `part` with kScanners threads, which are whole warps; `scanner` is the caller's index among
// them. Lane 0 of each warp returns the state of that warp's share.
template <int kScanners, typename Thread, typename T>
WINNOW_DEVICE SoftmaxState ScanPart(Thread& thread, int scanner, const RowPart& part,
                                    const ScoredModel<T>& model) {
  return EndScan<kWarp>(thread, model.IsBare() ? ScanShare<kScanners>(scanner, part, model.Bare())
                                               : ScanShare<kScanners>(scanner, part, model));
}

}  // namespace winnow::cuda
