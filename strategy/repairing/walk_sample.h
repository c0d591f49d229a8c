// The tokens that narrowing and repairs take through the layers.
#pragma once

#include "engine/generation.h"
#include "strategy/planning.h"
#include "strategy/repairing/treatment.h"
#include "strategy/sample.h"

namespace winnow {

// A repair holds out one in this many of its calibration tokens.
inline constexpr int64_t kHeldOutOneIn = 16;

// How many tokens of each kind a treatment uses.
struct WalkTokens {
  // Returns those that it wants, if the calibration data has `available` and memory is no limit.
  // `width` is that of the plan's experts.
  static WalkTokens Wanted(const Treatment& treatment, const ModelConfig& config, int width,
                           int64_t available, const Runtime& runtime);

  int64_t total() const { return given + sampled + openers; }
  // Returns at most `count` of them. The sampled ones are the first to go.
  WalkTokens Within(int64_t count) const;

  int64_t given = 0;    // from the calibration data
  int64_t sampled = 0;  // in continuations of that data, which the original writes
  int64_t openers = 0;  // see strategy/narrowing/openers.h
};

// How `tokens` tokens are sampled, for calibration data whose longest sequence has `longest`.
struct SamplingSize {
  SamplingSize(int64_t tokens, int64_t longest, const ModelConfig& config);

  GenerationOptions options;
  int64_t count;          // of sequences
  int64_t prompt_tokens;  // the most that each takes from the data
};

// The tokens of a walk.
struct WalkSample {
  Sample sample;
  int64_t trained;  // how many of the first tokens are fitted; the others are held out
};

// Draws `counts` tokens. `data` is all the calibration data, in a random order. Only a repair gets
// held-out tokens, which are never sampled ones. All ranks must make the call.
WalkSample DrawWalkSample(Sample data, const WalkTokens& counts, const Treatment& treatment,
                          uint64_t seed, const PlanInputs& inputs);

}  // namespace winnow
