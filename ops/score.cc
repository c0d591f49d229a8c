#include "ops/score.h"

#include <algorithm>

#include <ATen/ops/full.h>

#include "cuda/score_tiles.h"
#include "ops/kernel_check.h"
#include "ops/linear.h"

namespace winnow {
namespace {

// The rows whose logits the plain forms hold at once: 16 MiB of them on a CPU, 512 MiB on a GPU.
int64_t RowsAtOnce(const Head& head) {
  const int64_t logits = int64_t{1} << (head.weight.is_cuda() ? 27 : 22);
  return std::max<int64_t>(16, logits / head.weight.size(0));
}

TokenScores ScoreTokensTuned(const Tensor& hidden, const Head& head, const Tensor& targets) {
#ifdef WINNOW_WITH_CUDA
  if (hidden.is_cuda()) return ScoreTokensCuda(hidden, head, targets);
#endif
  return ScoreTokensCpu(hidden, head, targets);
}

Problem ScoreProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Tensor hidden = inputs.Values({shape.tokens, shape.hidden});
  const Head head{Place(inputs.Weight(shape.vocabulary, shape.hidden), runtime), 0.75};
  const Tensor targets =
      (at::arange(shape.tokens, runtime.options().dtype(at::kLong)) * 977 - 1) % shape.vocabulary;
  const auto run = [=]() -> Problem::Results {
    const TokenScores scores = ScoreTokens(hidden, head, targets, runtime);
    return {scores.log_prob, scores.entropy, scores.variance};
  };
  return {run, 2.0 * static_cast<double>(shape.tokens * shape.hidden * shape.vocabulary)};
}

// The problem spills over one tile in both directions, by an odd amount.
std::vector<KernelShape> CheckedShapes(const Runtime& runtime) {
  return {{.tokens = runtime.device.is_cuda() ? cuda::TileShape().rows + 3 : 67,
           .hidden = 24,
           .vocabulary = cuda::TileShape().columns + 11}};
}

KernelCheck tuned_scoring({"score", [](const Runtime&) { return true; }, ScoreProblem,
                           CheckedShapes, Used::kInPasses});

}  // namespace

TokenScores TokenScores::Unwritten(int64_t tokens, at::Device device) {
  const Tensor values = at::full({3, tokens}, NAN, at::TensorOptions(at::kFloat).device(device));
  return {values[0], values[1], values[2],
          at::full({tokens}, -1, values.options().dtype(at::kLong))};
}

ScoreOutputs TokenScores::pointers() const {
  return {log_prob.data_ptr<float>(), entropy.data_ptr<float>(), variance.data_ptr<float>(),
          argmax.data_ptr<int64_t>()};
}

Tensor Logits(const Tensor& hidden, const Head& head, const Runtime& runtime) {
  return Linear(hidden, head.weight, runtime).to(at::kFloat).mul_(head.scale);
}

TokenScores ScoreTokens(const Tensor& hidden, const Head& head, const Tensor& targets,
                        const Runtime& runtime) {
  return tuned_scoring.Allows(runtime) ? ScoreTokensTuned(hidden, head, targets)
                                       : ScoreTokensPlain(hidden, head, targets);
}

TokenScores ScoreTokensPlain(const Tensor& hidden, const Head& head, const Tensor& targets) {
  TokenScores scores = TokenScores::Unwritten(hidden.size(0), hidden.device());
  const Head converted{head.weight.to(hidden.scalar_type()), head.scale};
  const Runtime plain{hidden.device(), hidden.scalar_type(), /*tuned=*/false};
  const int64_t step = RowsAtOnce(head);
  for (int64_t row = 0; row < hidden.size(0); row += step) {
    const auto rows = [&](const Tensor& tensor) { return tensor.slice(0, row, row + step); };
    const Tensor logits = Logits(rows(hidden), converted, plain);
    const Tensor log_p = logits.log_softmax(1);
    const Tensor p = log_p.exp();
    const Tensor mean = (p * log_p).sum(1, /*keepdim=*/true);
    rows(scores.log_prob).copy_(log_p.gather(1, rows(targets).unsqueeze(1)).squeeze(1));
    rows(scores.entropy).copy_(-mean.squeeze(1));
    rows(scores.variance).copy_((log_p - mean).square_().mul_(p).sum(1));
    rows(scores.argmax).copy_(logits.argmax(1));
  }
  return scores;
}

TokenDivergences CompareTokens(const Tensor& reference_hidden, const Head& reference_head,
                               const Tensor& hidden, const Head& head, const Runtime& runtime) {
  const Tensor values = at::empty({3, hidden.size(0)}, runtime.options().dtype(at::kFloat));
  TokenDivergences result{values[0], values[1], values[2]};
  const int64_t step = RowsAtOnce(head);
  for (int64_t row = 0; row < hidden.size(0); row += step) {
    const auto rows = [&](const Tensor& tensor) { return tensor.slice(0, row, row + step); };
    const Tensor log_p = Logits(rows(reference_hidden), reference_head, runtime).log_softmax(1);
    const Tensor log_q = Logits(rows(hidden), head, runtime).log_softmax(1);
    const Tensor gap = log_p - log_q;
    const Tensor p = log_p.exp();
    // log(m / max(p, q)) for the mixture m, in a form that is exactly 0 where p = q.
    const Tensor mixture = gap.abs().neg_().expm1_().mul_(0.5).log1p_();
    const Tensor jsd = (gap.clamp_max(0) - mixture).mul_(p).sum(1) -
                       (gap.clamp_min(0) + mixture).mul_(log_q.exp()).sum(1);
    rows(result.kl).copy_((p * gap).sum(1).clamp_min(0));
    rows(result.jsd).copy_((jsd / 2).clamp_min(0));
    rows(result.top1).copy_(log_p.argmax(1) == log_q.argmax(1));
  }
  return result;
}

}  // namespace winnow
