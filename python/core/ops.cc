// The scoring kernels, on the user's own tensors. winnow_moe.ops has checked their shapes.

#include "ops/linear.h"
#include "ops/score.h"
#include "python/core/bindings.h"

namespace winnow::python {

// clang-format off
WINNOW_RECORD(Head, "ops", "Head", visit("weight", record.weight); visit("bias", record.bias);
  visit("scale", record.scale); visit("cap", record.cap););
// clang-format on

namespace {

// The arithmetic is in the type of `hidden`, on its device.
Runtime RuntimeFor(const Tensor& hidden) {
  const RuntimeOptions options{.device = hidden.device().str(),
                               .kernels = CurrentContext().runtime.kernels};
  return WithArithmetic(MakeRuntime(options), hidden.scalar_type());
}

Tensor Loaded(const Tensor& hidden, const Runtime& runtime) {
  return hidden.to(runtime.options()).contiguous();
}

Head Loaded(Head head, const Runtime& runtime) {
  head.weight = LoadWeight(head.weight, runtime).contiguous();
  if (head.bias.defined()) head.bias = Loaded(head.bias, runtime);
  return head;
}

std::vector<Tensor> ScoreStates(const Tensor& hidden, const Head& head, const Tensor& targets) {
  const Runtime runtime = RuntimeFor(hidden);
  const TokenScores scores =
      ScoreTokens(Loaded(hidden, runtime), Loaded(head, runtime), targets, runtime);
  return {scores.log_prob, scores.entropy, scores.variance, scores.argmax};
}

std::vector<Tensor> CompareStates(const Tensor& hidden, const Head& head,
                                  const Tensor& reference_hidden, const Head& reference_head,
                                  const Tensor& targets) {
  const Runtime runtime = RuntimeFor(hidden);
  const auto [scores, reference_log_prob, kl, jsd, top1] =
      CompareTokens(Loaded(reference_hidden, runtime), Loaded(reference_head, runtime),
                    Loaded(hidden, runtime), Loaded(head, runtime), targets, runtime);
  return {scores.log_prob,
          scores.entropy,
          scores.variance,
          scores.argmax,
          reference_log_prob,
          kl,
          jsd,
          top1};
}

}  // namespace

void BindOps(py::module_& module) {
  module.def("score_states", AsCall(&ScoreStates, Turn::kAtOnce), "caller"_a, "hidden"_a, "head"_a,
             "targets"_a, "Returns the fields of ops.TokenScores.");
  module.def("compare_states", AsCall(&CompareStates, Turn::kAtOnce), "caller"_a, "hidden"_a,
             "head"_a, "reference_hidden"_a, "reference_head"_a, "targets"_a,
             "Returns the fields of ops.TokenComparison.");
}

}  // namespace winnow::python
