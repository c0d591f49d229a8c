// Every registered kernel against LibTorch in float64.

#include <random>

#include <hwy/targets.h>

#include "tests/support/runtimes.h"

namespace winnow {
namespace {

using KernelsTest = OnEveryRuntime;

KernelShape RandomShape(std::mt19937& random) {
  // Half of the sizes are whole vectors, which most kernels treat apart.
  const auto size = [&](int64_t most) {
    const auto drawn = static_cast<int64_t>(random() % most + 1);
    return random() % 2 == 0 ? drawn : (drawn + 7) / 8 * 8;
  };
  KernelShape shape{.tokens = size(24),
                    .positions = size(70),
                    .hidden = size(90),
                    .vocabulary = size(900),
                    .kv_heads = static_cast<int64_t>(random() % 2 + 1),
                    .head_dim = 2 * size(40),
                    .experts = size(9),
                    .width = size(30),
                    .qk_norm = random() % 2 == 0,
                    .stored = std::array{at::kFloat, at::kBFloat16, at::kHalf}[random() % 3],
                    .extras = random() % 2 == 0};
  shape.heads = shape.kv_heads * static_cast<int64_t>(random() % 5 + 1);
  shape.top_k = static_cast<int64_t>(random() % std::min<int64_t>(shape.experts, 4) + 1);
  return shape;
}

TEST_P(KernelsTest, MatchFloat64AtRandomShapesInBothForms) {
  std::mt19937 random(static_cast<int>(runtime_.dtype));
  for (int trial = 0; trial < (runtime_.host_launcher == nullptr ? 12 : 2); ++trial) {
    const KernelShape shape = RandomShape(random);
    for (const KernelCheck* check : KernelCheck::All()) {
      for (const bool tuned : {true, false}) {
        runtime_.tuned = tuned;
        EXPECT_LE(ProblemError(check->info().problem, shape, runtime_),
                  KernelCheck::Tolerance(runtime_))
            << check->info().name << " in trial " << trial << (tuned ? ", tuned" : ", plain");
      }
    }
  }
}

// These results are far smaller than a 16-bit type's tolerance, or far more exact.
TEST_P(KernelsTest, ACheckSeesAnErrorOfOnePercentInADivergenceOrAStatistic) {
  const std::map<std::string, std::vector<size_t>> watched = {
      {"compare", {5, 6}}, {"combine", {1, 3, 4}}, {"route", {1}}};
  for (const KernelCheck* check : KernelCheck::All()) {
    const KernelInfo& info = check->info();
    if (!watched.contains(info.name)) continue;
    for (const size_t result : watched.at(info.name)) {
      const auto spoiled = [&](ProblemInputs& inputs) {
        Problem problem = info.problem(inputs);
        if (!inputs.runtime().tuned) return problem;
        problem.run = [result, run = problem.run] {
          Problem::Results results = run();
          results[result].mul_(1.01);
          return results;
        };
        return problem;
      };
      EXPECT_GT(ProblemError(spoiled, {}, runtime_), KernelCheck::Tolerance(runtime_))
          << info.name << " " << result;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, KernelsTest, KernelsTest::All(), KernelsTest::Name);

TEST(CpuKernels, PassTheirChecksInEveryInstructionSetOfThisProcessor) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const KernelReport& report : CheckKernels({})) {
      EXPECT_TRUE(report.passed()) << hwy::TargetName(target) << " " << report.kernel << " "
                                   << report.error << report.failure;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace winnow
