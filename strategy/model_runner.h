// Running the model on calibration tokens, for a strategy whose reads_data() is true.
#pragma once

#include <functional>
#include <set>
#include <span>

#include "model/moe_block.h"
#include "strategy/sample.h"
#include "strategy/strategy.h"

namespace winnow {

// One MoE block of the original model, with its inputs for all tokens of a sample, on the device.
struct BlockInputs {
  MoeBlock block;
  Tensor input;          // a row for each token, as MoeBlock describes it
  Tensor mean_squares;   // float32 [tokens]: of the residual stream after this layer
  Tensor token_weights;  // float32 [tokens], of mean 1: from the weights of the data sources
};

// Runs the model for a strategy. Every call works with a model of any size, and shows its progress.
// A call that takes a `name` saves its results: when an interrupted command is started again, the
// call with the same `name` returns them. So within a strategy, each piece of work needs its own
// name.
class ModelRunner {
 public:
  // `layers` are those that Strategy::Make() was given.
  explicit ModelRunner(std::span<const LayerView> layers) : layers_(layers) {}

  // Returns all the calibration data, in its order. Throws an InputError if it has fewer tokens
  // than kLeastSample.
  Sample Data() const;
  // Returns the sample, or a part of it if the memory cannot hold a layer and `bytes_per_token` for
  // every token. When it returns a part, it warns "the memory lets PURPOSE only N ...", so
  // `purpose` should read like "refit use".
  Sample ThatFits(const Sample& sample, int64_t bytes_per_token, const std::string& purpose) const;

  // Collects `statistics` on the sample, and calls `use` with layer views whose Get() returns them.
  // The views are valid only during that call.
  void Calibrate(const std::string& name, const Sample& sample,
                 const std::set<std::string>& statistics,
                 const std::function<void(std::span<const LayerView>)>& use) const;

  // Computes one layer's result. `index` is the layer's place among the strategy's `layers`.
  using LayerWork = std::function<Tensor(size_t index, const BlockInputs&)>;
  // Takes the whole sample through the original model one layer at a time, and calls `work` at each
  // MoE layer. Returns each call's result, on the CPU. `work` may hold `bytes_per_token` for each
  // token.
  std::vector<Tensor> ForEachLayer(const std::string& name, const Sample& sample,
                                   int64_t bytes_per_token, const LayerWork& work) const;

  // Measures each candidate's KL divergence from the original model. A candidate is a plan for each
  // MoE layer. Entry [c][s] of the result is sequence s's share of candidate c's mean over all
  // tokens, so a candidate's shares add up to its mean.
  std::vector<std::vector<double>> Divergences(
      const std::string& name, const Sample& sample,
      const std::vector<std::vector<LayerPlan>>& candidates) const;
  // Returns the bytes that Divergences() holds for each token, to pass to ThatFits().
  static int64_t DivergenceBytes(const MoeShape& shape);

  // The result of CompareShapes().
  struct ShapeLosses {
    // Each candidate's mean squared error in the residual stream, as a share of the stream's size.
    std::vector<double> errors;
    int64_t tokens;  // the held-out tokens that those are measured on
  };
  // Compares the proposals of a strategy that narrows, in a quick trial: it narrows a few of their
  // layers on a small part of the data, from the original model's activations, and measures those
  // layers on another.
  ShapeLosses CompareShapes(std::span<const Proposal> candidates, const Narrowing& narrowing,
                            uint64_t seed) const;

  // Receives the gradients of one sequence's loss, which are valid only during the call. `index` is
  // the layer's place among the strategy's `layers`, and `sequence` is an index into the sample.
  using GradientWork = std::function<void(size_t index, size_t sequence, const BlockGradients&)>;
  // Calls `work` for each MoE layer of the original model, the last first, and within a layer for
  // each sequence in order. A sequence's loss is the sum of -log p over its tokens after the first.
  // `work` may hold `kept_bytes` on the device. Throws an InputError unless a whole layer and its
  // gradients fit beside those bytes. Nothing is saved, so an interrupted call starts again.
  void Gradients(const Sample& sample, int64_t kept_bytes, const GradientWork& work) const;
  // Returns the bytes that Gradients() holds for each token, to pass to ThatFits().
  int64_t GradientBytes() const;

 private:
  const PlanInputs& inputs() const { return layers_[0].inputs; }

  std::span<const LayerView> layers_;
};

}  // namespace winnow
