#include "ops/score.h"

#include <algorithm>

#include <ATen/ops/full.h>
#include <ATen/ops/where.h>

#include "ops/gpu/score.h"
#include "ops/kernel_check.h"
#include "ops/linear.h"
#include "ops/score_problems.h"
#include "ops/workspace.h"

namespace winnow {
namespace {

// [rows, tokens]
Tensor Nans(int64_t rows, const Tensor& hidden) {
  return at::full({rows, hidden.size(0)}, NAN,
                  hidden.options().dtype(AccumulationType(hidden.scalar_type())));
}

void RequireShapes(const Tensor& hidden, const Head& head, const Tensor& targets,
                   int64_t vocabulary) {
  TORCH_CHECK(hidden.dim() == 2 && targets.sizes().equals({hidden.size(0)}) &&
                  head.weight.sizes().equals({vocabulary, hidden.size(1)}) &&
                  (!head.bias.defined() || head.bias.sizes().equals({vocabulary})),
              "cannot score the states ", hidden.sizes(), " and the targets ", targets.sizes(),
              " with the head ", head.weight.sizes(), " and its bias, in a vocabulary of ",
              vocabulary);
}

// A model's logits by LibTorch alone, a few rows at a time.
class PlainLogits {
 public:
  PlainLogits(const Tensor& hidden, const Head& head) : hidden_(hidden), head_(head) {
    head_.weight = head.weight.to(hidden.scalar_type());
  }

  // The rows to hold at once.
  int64_t step() const {
    return std::max(kLeastPlainRows, PlainLogitsAtOnce(!hidden_.is_cpu()) / head_.weight.size(0));
  }
  Tensor From(int64_t row) const {
    return Logits(hidden_.slice(0, row, row + step()), head_,
                  {.device = hidden_.device(), .dtype = hidden_.scalar_type(), .tuned = false});
  }

 private:
  Tensor hidden_;
  Head head_;
};

// Writes `values` over the rows of `all` from `first` on.
void Put(const Tensor& all, int64_t first, const Tensor& values) {
  all.narrow(0, first, values.size(0)).copy_(values);
}

Tensor AtTargets(const Tensor& log_p, const Tensor& targets, int64_t first) {
  return log_p.gather(1, targets.narrow(0, first, log_p.size(0)).unsqueeze(1)).squeeze(1);
}

// Returns the log-probabilities.
Tensor PutScores(const TokenScores& scores, int64_t first, const Tensor& logits,
                 const Tensor& targets) {
  Tensor log_p = logits.log_softmax(1);
  const Tensor p = log_p.exp();
  const Tensor mean = (p * log_p).sum(1);
  Put(scores.log_prob, first, AtTargets(log_p, targets, first));
  Put(scores.entropy, first, -mean);
  Put(scores.variance, first, (log_p - mean.unsqueeze(1)).square_().mul_(p).sum(1));
  Put(scores.argmax, first, logits.argmax(1));
  return log_p;
}

bool HasScoreKernels(const Runtime& runtime) {
  return (runtime.cpu_kernels() || runtime.gpu_kernels()) && runtime.dtype != at::kDouble;
}

KernelCheck tuned_score({"score", HasScoreKernels, ScoringProblem, ScoringShapes, Used::kInPasses});
KernelCheck tiled_score({"tiled-score", gpu::HasFusedScore, TiledScoringProblem, TiledShapes,
                         Used::kInPasses});
KernelCheck tuned_compare({"compare", HasScoreKernels, ComparingProblem, ComparingShapes,
                           Used::kInPasses});
KernelCheck tiled_compare({"tiled-compare", gpu::HasFusedScore, TiledComparingProblem, TiledShapes,
                           Used::kInPasses});

}  // namespace

TokenScores TokenScores::Unwritten(const Tensor& hidden) {
  const Tensor values = Nans(3, hidden);
  return {values[0], values[1], values[2],
          at::full({hidden.size(0)}, -1, hidden.options().dtype(at::kLong))};
}

ScoreOutputs TokenScores::pointers() const {
  return {log_prob.data_ptr<float>(), entropy.data_ptr<float>(), variance.data_ptr<float>(),
          argmax.data_ptr<int64_t>()};
}

TokenComparison TokenComparison::Unwritten(const Tensor& hidden) {
  const Tensor values = Nans(4, hidden);
  return {TokenScores::Unwritten(hidden), values[0], values[1], values[2], values[3]};
}

CompareOutputs TokenComparison::pointers() const {
  return {scores.pointers(), reference_log_prob.data_ptr<float>(), kl.data_ptr<float>(),
          jsd.data_ptr<float>(), top1.data_ptr<float>()};
}

Tensor Logits(const Tensor& hidden, const Head& head, const Runtime& runtime) {
  Tensor logits = Linear(hidden, head.weight, runtime).to(AccumulationType(hidden.scalar_type()));
  if (head.bias.defined()) logits.add_(head.bias);
  if (head.cap > 0) return logits.mul_(head.scale / head.cap).tanh_() * head.cap;
  return head.scale == 1 ? logits : logits.mul_(head.scale);
}

TokenScores ScoreTokens(const Tensor& hidden, const Head& head, const Tensor& targets,
                        const Runtime& runtime) {
  RequireShapes(hidden, head, targets, head.weight.size(0));
  if (!tuned_score.Allows(runtime)) return ScoreTokensTiled(hidden, head, targets, runtime);
  return runtime.gpu_kernels() ? gpu::ScoreTokens(hidden, head, targets, /*may_fuse=*/true, runtime)
                               : ScoreTokensCpu(hidden, head, targets, runtime);
}

TokenScores ScoreTokensTiled(const Tensor& hidden, const Head& head, const Tensor& targets,
                             const Runtime& runtime) {
  if (!tiled_score.Allows(runtime)) return ScoreTokensPlain(hidden, head, targets);
  return gpu::ScoreTokens(hidden, head, targets, /*may_fuse=*/false, runtime);
}

TokenComparison CompareTokens(const Tensor& reference_hidden, const Head& reference_head,
                              const Tensor& hidden, const Head& head, const Tensor& targets,
                              const Runtime& runtime) {
  RequireShapes(hidden, head, targets, head.weight.size(0));
  RequireShapes(reference_hidden, reference_head, targets, head.weight.size(0));
  if (!tuned_compare.Allows(runtime)) {
    return CompareTokensTiled(reference_hidden, reference_head, hidden, head, targets, runtime);
  }
  return runtime.gpu_kernels()
             ? gpu::CompareTokens(reference_hidden, reference_head, hidden, head, targets,
                                  /*may_fuse=*/true, runtime)
             : CompareTokensCpu(reference_hidden, reference_head, hidden, head, targets, runtime);
}

TokenComparison CompareTokensTiled(const Tensor& reference_hidden, const Head& reference_head,
                                   const Tensor& hidden, const Head& head, const Tensor& targets,
                                   const Runtime& runtime) {
  if (!tiled_compare.Allows(runtime)) {
    return CompareTokensPlain(reference_hidden, reference_head, hidden, head, targets);
  }
  return gpu::CompareTokens(reference_hidden, reference_head, hidden, head, targets,
                            /*may_fuse=*/false, runtime);
}

TokenScores ScoreTokensPlain(const Tensor& hidden, const Head& head, const Tensor& targets) {
  TokenScores scores = TokenScores::Unwritten(hidden);
  const PlainLogits logits(hidden, head);
  for (int64_t row = 0; row < hidden.size(0); row += logits.step()) {
    PutScores(scores, row, logits.From(row), targets);
  }
  return scores;
}

TokenComparison CompareTokensPlain(const Tensor& reference_hidden, const Head& reference_head,
                                   const Tensor& hidden, const Head& head, const Tensor& targets) {
  TokenComparison result = TokenComparison::Unwritten(hidden);
  const PlainLogits of_reference(reference_hidden, reference_head);
  const PlainLogits of_model(hidden, head);
  for (int64_t row = 0; row < hidden.size(0); row += of_model.step()) {
    const Tensor log_q = PutScores(result.scores, row, of_model.From(row), targets);
    const Tensor logits = of_reference.From(row);
    const Tensor log_p = logits.log_softmax(1);
    Put(result.reference_log_prob, row, AtTargets(log_p, targets, row));
    Put(result.top1, row, logits.argmax(1) == result.scores.argmax.narrow(0, row, logits.size(0)));

    // The terms of cuda/score_divergence.h, with expm1 and log1p in place of its series.
    const Tensor gap = log_p - log_q;
    const Tensor size = gap.abs();
    const Tensor larger = log_p.maximum(log_q).exp_();
    const Tensor t_less_1 = (-size).expm1_();
    const Tensor t_size = (t_less_1 + 1).mul_(size);
    const Tensor kl = at::where(gap > 0, size + t_less_1, -t_less_1 - t_size);
    const Tensor twice_jsd = (t_less_1 / 2).log1p_().mul_(-2 - t_less_1).sub_(t_size);
    Put(result.kl, row, kl.mul_(larger).sum(1).clamp_min(0));
    Put(result.jsd, row, (twice_jsd.mul_(larger).sum(1) / 2).clamp_min(0));
  }
  return result;
}

}  // namespace winnow
