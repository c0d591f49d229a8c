// Every registered kernel, and a whole layer, in its tuned and its plain form.

#include <iostream>
#include <set>

#include <ATen/DeviceAccelerator.h>
#include <absl/strings/str_cat.h>
#include <benchmark/benchmark.h>

#include "bench/layer_problems.h"
#include "bench/setting.h"
#include "cli/terminal_reporter.h"
#include "commands/host.h"
#include "io/error.h"
#include "io/host_memory.h"
#include "io/json.h"
#include "ops/kernel_check.h"

namespace winnow {
namespace {

bool any_wrong = false;

struct Case {
  ProblemMaker make;
  KernelShape shape;
  Runtime runtime;
  // A tuned form is wrong if its error is above this, and above twice the plain form's.
  double tolerance;
  // Google Benchmark calls Measure() several times.
  std::shared_ptr<std::optional<double>> error = std::make_shared<std::optional<double>>();
};

// What --kernels would make of the runtime.
Runtime InForm(Runtime runtime, bool tuned) {
  runtime.tuned = tuned;
  return WithArithmetic(runtime, runtime.arithmetic());
}

double CheckedError(const Case& c) {
  const double error = ProblemError(c.make, c.shape, c.runtime);
  if (!c.runtime.tuned || error <= c.tolerance) return error;
  const Runtime plain = InForm(c.runtime, /*tuned=*/false);
  TORCH_CHECK(std::isfinite(error) && error <= 2 * ProblemError(c.make, c.shape, plain),
              "its error is ", error);
  return error;
}

// Returns the most GPU memory that one call takes beyond its inputs.
double ExtraBytes(const Problem& problem, at::DeviceIndex device) {
  const auto allocated = [&] { return at::accelerator::getDeviceStats(device).allocated_bytes[0]; };
  at::accelerator::resetPeakStats(device);
  const int64_t before = allocated().current;
  problem.run();
  return static_cast<double>(allocated().peak - before);
}

void Measure(benchmark::State& state, const Case& c) {
  const bool gpu = c.runtime.device.is_cuda();
  const auto wait = [&] {
    if (gpu) at::accelerator::synchronizeDevice(c.runtime.device.index());
  };
  try {
    if (!*c.error) *c.error = CheckedError(c);
    ProblemInputs inputs(c.shape, c.runtime.arithmetic(), c.runtime);
    const Problem problem = c.make(inputs);
    problem.run();
    if (gpu) state.counters["extra"] = ExtraBytes(problem, c.runtime.device.index());
    wait();
    TORCH_CHECK(KernelFallbacks().empty(), "a tuned kernel failed its check");
    // Several calls at a time keep a GPU's queue full, as a model does.
    const int calls = gpu ? 8 : 1;
    while (state.KeepRunningBatch(calls)) {
      for (int call = 0; call < calls; ++call) problem.run();
      wait();
    }
    constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
    if (problem.flops > 0) state.counters["flops"] = {problem.flops, kRate};
    if (problem.bytes > 0) state.counters["bytes"] = {problem.bytes, kRate};
    state.counters["error"] = **c.error;
  } catch (const std::exception& error) {
    any_wrong = any_wrong || c.runtime.tuned;
    const std::string message = error.what();  // LibTorch appends a backtrace
    state.SkipWithError(message.substr(0, message.find('\n')).c_str());
  }
}

void Register(const std::string& kernel, const ProblemMaker& make, Used used, double tolerance,
              const BenchSetting& setting) {
  std::set<int64_t, std::greater<>> sizes;
  if (used != Used::kInSteps) sizes.insert(setting.shape.tokens);
  if (used != Used::kInPasses) sizes.insert(setting.rows);
  for (const int64_t tokens : sizes) {
    for (const bool tuned : {true, false}) {
      Case c{make, setting.shape, InForm(setting.runtime, tuned), tolerance};
      c.shape.tokens = tokens;
      const std::string name = absl::StrCat(kernel, "/", tokens, tuned ? "/tuned" : "/plain");
      benchmark::RegisterBenchmark(name.c_str(), Measure, c)
          ->Unit(benchmark::kMillisecond)
          ->UseRealTime();
    }
  }
}

int RunBenchmarks(const BenchSetting& setting) {
  if (setting.print_only) {
    std::cout << DumpLine(Json(setting.Describe())) << "\n";
    return 0;
  }
  for (const auto& [key, value] : setting.Describe()) benchmark::AddCustomContext(key, value);
  for (const KernelCheck* check : KernelCheck::All()) {
    const KernelInfo& kernel = check->info();
    if (!kernel.applies(setting.runtime)) continue;
    Register(kernel.name, kernel.problem, kernel.used, KernelCheck::Tolerance(setting.runtime),
             setting);
  }
  // A near tie in the router changes a token wholly, so a layer's error is shown but not judged.
  constexpr double kFinite = std::numeric_limits<double>::max();
  Register("layer", LayerProblem, Used::kInPasses, kFinite, setting);
  Register("merging-layer", MergingLayerProblem, Used::kInPasses, kFinite, setting);
  Register("layer-step", LayerStepProblem, Used::kInSteps, kFinite, setting);
  if (benchmark::RunSpecifiedBenchmarks() == 0) return 2;  // the filter matches none
  return any_wrong ? 1 : 0;
}

int Run(int argc, char** argv) {
  // Google Benchmark would answer --help with its own flags alone.
  if (std::none_of(argv, argv + argc, [](std::string_view word) { return word == "--help"; })) {
    benchmark::Initialize(&argc, argv);
  }
  Context context{.reporter = MakeTerminalReporter()};
  const ContextScope scope(context);
  const std::optional<BenchSetting> setting = ReadSetting(argc, argv);
  if (!setting) return 0;
  context.runtime = setting->options;
  int status = 0;
  RunInContext(context, [&] { status = RunBenchmarks(*setting); });
  return status;
}

}  // namespace
}  // namespace winnow

int main(int argc, char** argv) {
  winnow::KeepFreedMemory();
  try {
    return winnow::Run(argc, argv);
  } catch (const winnow::InputError& error) {
    std::cerr << "winnow_bench: error: " << error.what() << "\n";
    return 2;
  }
}
