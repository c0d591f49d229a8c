// Scoring from final hidden states: the tuned kernel beside the plain LibTorch way.

#include <functional>

#include <benchmark/benchmark.h>

#include "io/concat.h"
#include "ops/kernel_check.h"
#include "ops/score.h"

namespace winnow {
namespace {

struct Shape {
  const char* model;
  int64_t tokens;
  int64_t hidden;
  int64_t vocabulary;
};

using Scorer = std::function<Tensor(const Tensor& hidden, const Head& head, const Tensor& targets)>;

// What a script would do: all the logits at once, and the target's log-probability only.
Tensor AllLogits(const Tensor& hidden, const Head& head, const Tensor& targets) {
  const Tensor logits = hidden.mm(head.weight.t()).to(at::kFloat).mul_(head.scale);
  return logits.log_softmax(1).gather(1, targets.unsqueeze(1)).squeeze(1);
}

// The head is stored in bfloat16. Converting it for the other forms is not timed.
void Measure(benchmark::State& state, const Shape& shape, const Runtime& runtime,
             const Scorer& score, at::ScalarType head_type) {
  const Tensor hidden = UniformTensor({shape.tokens, shape.hidden}, 1, runtime);
  const Tensor stored =
      UniformTensor({shape.vocabulary, shape.hidden}, 2, runtime).to(at::kBFloat16);
  const Head head{stored.to(head_type), 0.25};
  const Tensor targets = (at::arange(shape.tokens) * 7919 % shape.vocabulary).to(runtime.device);

  constexpr int64_t kChecked = 8;
  const Tensor exact =
      (hidden.slice(0, 0, kChecked).to(at::kDouble).mm(stored.to(at::kDouble).t()) * head.scale)
          .log_softmax(1)
          .gather(1, targets.slice(0, 0, kChecked).unsqueeze(1))
          .squeeze(1);
  const double error = RelativeError(score(hidden, head, targets).slice(0, 0, kChecked), exact);
  if (!KernelFallbacks().empty()) return state.SkipWithError("a tuned kernel failed its check");

  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(score(hidden, head, targets).cpu());  // the copy waits for a GPU
  }
  state.counters["FLOP"] = {
      2.0 * static_cast<double>(shape.tokens * shape.hidden * shape.vocabulary),
      benchmark::Counter::kIsIterationInvariantRate};
  state.counters["error"] = error;
}

void Register(const Shape& shape, const Runtime& runtime) {
  const auto add = [&](const char* form, const Scorer& score, at::ScalarType head_type) {
    const std::string name = Concat("score/", runtime.device.is_cuda() ? "cuda" : "cpu", "/",
                                    shape.model, "/", shape.tokens, "/", form);
    benchmark::RegisterBenchmark(name.c_str(), Measure, shape, runtime, score, head_type)
        ->Unit(benchmark::kMillisecond)
        ->UseRealTime();
  };
  const auto tuned = [runtime](const Tensor& hidden, const Head& head, const Tensor& targets) {
    return ScoreTokens(hidden, head, targets, runtime).log_prob;
  };
  const auto plain = [](const Tensor& hidden, const Head& head, const Tensor& targets) {
    return ScoreTokensPlain(hidden, head, targets).log_prob;
  };
  add("tuned", tuned, at::kBFloat16);
  add("plain", plain, runtime.dtype);
  add("all-logits", AllLogits, runtime.dtype);
}

}  // namespace
}  // namespace winnow

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  winnow::Register({"pocket-moe", 4'096, 192, 4'096}, {});
  winnow::Register({"granite-1b", 1'024, 1'024, 49'155}, {});
  winnow::Register({"qwen3-30b", 256, 2'048, 151'936}, {});
  if (winnow::CudaDeviceCount() > 0) {
    const winnow::Runtime gpu{at::Device(at::kCUDA, 0), at::kBFloat16};
    winnow::Register({"granite-1b", 16'384, 1'024, 49'155}, gpu);
    winnow::Register({"qwen3-30b", 16'384, 2'048, 151'936}, gpu);
  } else {
    benchmark::AddCustomContext("cuda", "not run: there is no GPU, or this build has no CUDA");
  }
  benchmark::RunSpecifiedBenchmarks();
  return winnow::KernelFallbacks().empty() ? 0 : 1;
}
