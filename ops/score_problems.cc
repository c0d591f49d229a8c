#include "ops/score_problems.h"

#include <algorithm>

#include <ATen/ops/where.h>

#include "cuda/score_compare_fused.h"
#include "ops/gpu/score.h"
#include "ops/linear.h"
#include "ops/score.h"

namespace winnow {
namespace {

struct ProblemModel {
  Tensor hidden;
  Head head;
};

// In a 16-bit type the plain form rounds the logits by as much as a whole KL. It does not round
// those of coarse inputs, so a check can hold all forms to float32's tolerance.
Tensor InSteps(const Tensor& values, double step, const ProblemInputs& inputs) {
  return inputs.shape().coarse ? (values / step).round_().mul_(step) : values;
}

Tensor MakeStates(int64_t width, double scale, ProblemInputs& inputs) {
  return InSteps(inputs.Values({inputs.shape().tokens, width}, scale), 0.5, inputs);
}

Tensor MakeWeight(int64_t width, ProblemInputs& inputs) {
  return LoadWeight(InSteps(inputs.Weight(inputs.shape().vocabulary, width), 0.25, inputs),
                    inputs.runtime());
}

ProblemModel MakeModel(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  ProblemModel model{MakeStates(shape.hidden, 1, inputs), {MakeWeight(shape.hidden, inputs), 1.5}};
  if (shape.extras) {
    model.head.bias = inputs.Values({shape.vocabulary}, 0.25);
    model.head.cap = 4;
  }
  return model;
}

// A model that is near this one. With the extras it has a wider head and a rule of its own.
ProblemModel MakeReference(const ProblemModel& model, ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Tensor moved = model.hidden + MakeStates(shape.hidden, 0.5, inputs);
  ProblemModel reference{moved.to(inputs.tested()).to(moved.scalar_type()), model.head};
  if (!shape.extras) return reference;
  constexpr int64_t kMore = 8;  // so that it can be fused whenever the model can
  const Tensor more = MakeWeight(kMore, inputs);
  return {
      at::cat({reference.hidden, MakeStates(kMore, 0.5, inputs)}, 1),
      {at::cat({model.head.weight, more}, 1), 1.25, inputs.Values({shape.vocabulary}, 0.25), 6}};
}

Tensor MakeTargets(const ProblemInputs& inputs) {
  const Tensor rows =
      at::arange(inputs.shape().tokens, inputs.runtime().options().dtype(at::kLong));
  return (rows * 977 - 1).remainder(inputs.shape().vocabulary);
}

Problem CostOf(int models, const ProblemInputs& inputs, const ProblemModel& model) {
  const KernelShape& shape = inputs.shape();
  return {.flops = 2.0 * static_cast<double>(models * model.hidden.numel() * shape.vocabulary),
          .bytes = models * (inputs.Bytes(model.hidden.numel()) +
                             static_cast<double>(model.head.weight.nbytes()))};
}

// Rounding can break a near tie either way, so an argmax is judged by its product and bias.
Tensor ValueOf(const Tensor& argmax, const ProblemModel& model) {
  const auto in_range = (argmax >= 0).logical_and(argmax < model.head.weight.size(0));
  const Tensor tokens = argmax * in_range;
  Tensor values = (model.head.weight.index_select(0, tokens).to(at::kDouble) * model.hidden).sum(1);
  if (model.head.bias.defined()) values += model.head.bias.index_select(0, tokens);
  return at::where(in_range, values, NAN);
}

// Agreement is judged in the last few rows, and only where no rounding could change the argmax.
constexpr int64_t kAgreementRows = 32;
Tensor ClearOfTies(const ProblemModel& model) {
  const Tensor hidden = model.hidden.slice(0, -kAgreementRows).to(at::kDouble);
  Tensor values = hidden.mm(model.head.weight.to(at::kDouble).t());
  if (model.head.bias.defined()) values += model.head.bias;
  const Tensor best = std::get<0>(values.topk(std::min<int64_t>(2, values.size(1))));
  return best.select(1, 0) - best.select(1, -1) > 0.05;
}

Problem ProblemOf(decltype(&ScoreTokens) score, ProblemInputs& inputs) {
  const ProblemModel model = MakeModel(inputs);
  Problem problem = CostOf(1, inputs, model);
  problem.run = [score, model, targets = MakeTargets(inputs), runtime = inputs.runtime()] {
    const TokenScores scores = score(model.hidden, model.head, targets, runtime);
    return Problem::Results{scores.argmax, scores.log_prob, scores.entropy, scores.variance};
  };
  problem.judged = [model](Problem::Results results) {
    results.front() = ValueOf(results.front(), model);
    return results;
  };
  if (inputs.shape().coarse) problem.exact = {0, 1, 2, 3};
  return problem;
}

Problem ProblemOf(decltype(&CompareTokens) compare, ProblemInputs& inputs) {
  const ProblemModel model = MakeModel(inputs);
  const ProblemModel reference = MakeReference(model, inputs);
  Problem problem = CostOf(2, inputs, model);
  problem.run = [compare, reference, model, targets = MakeTargets(inputs),
                 runtime = inputs.runtime()] {
    const auto [scores, reference_log_prob, kl, jsd, top1] =
        compare(reference.hidden, reference.head, model.hidden, model.head, targets, runtime);
    return Problem::Results{scores.argmax,
                            scores.log_prob,
                            scores.entropy,
                            scores.variance,
                            reference_log_prob,
                            kl,
                            jsd,
                            top1};
  };
  problem.judged = [reference, model](Problem::Results results) {
    results.front() = ValueOf(results.front(), model);
    results.back() =
        results.back().slice(0, -kAgreementRows) * ClearOfTies(reference) * ClearOfTies(model);
    return results;
  };
  if (inputs.shape().coarse) problem.exact = {0, 1, 2, 3, 4, 5, 6};
  return problem;
}

}  // namespace

Problem ScoringProblem(ProblemInputs& inputs) { return ProblemOf(ScoreTokens, inputs); }

Problem TiledScoringProblem(ProblemInputs& inputs) { return ProblemOf(ScoreTokensTiled, inputs); }

Problem ComparingProblem(ProblemInputs& inputs) { return ProblemOf(CompareTokens, inputs); }

Problem TiledComparingProblem(ProblemInputs& inputs) {
  return ProblemOf(CompareTokensTiled, inputs);
}

std::vector<KernelShape> TiledShapes(const Runtime& runtime) {
  const cuda::TileShape tile;
  return {{.tokens = runtime.device.is_cuda() ? 2 * tile.rows + 3 : 131,
           .hidden = 28,
           .vocabulary = 43},
          {.tokens = 2, .hidden = 5, .vocabulary = tile.columns + 11, .extras = false}};
}

std::vector<KernelShape> ScoringShapes(const Runtime& runtime) {
  std::vector<KernelShape> shapes = TiledShapes(runtime);
  if (!gpu::HasFusedScore(runtime)) return shapes;
  const cuda::FusedShape fused;
  shapes.push_back({.tokens = runtime.device.is_cuda() ? fused.rows + 131 : 131,
                    .hidden = 136,
                    .vocabulary = 301});
  shapes.push_back({.tokens = 67, .hidden = 8, .vocabulary = fused.span + 3, .extras = false});
  return shapes;
}

std::vector<KernelShape> ComparingShapes(const Runtime& runtime) {
  std::vector<KernelShape> shapes = TiledShapes(runtime);
  if (!gpu::HasFusedScore(runtime)) return shapes;
  shapes.push_back({.tokens = runtime.device.is_cuda() ? cuda::TileShape().rows + 131 : 11,
                    .hidden = 136,
                    .vocabulary = 301});
  shapes.push_back({.tokens = 3,
                    .hidden = 8,
                    .vocabulary = cuda::FusedCompareLayout::kShape.span + 3,
                    .extras = false});
  return shapes;
}

}  // namespace winnow
