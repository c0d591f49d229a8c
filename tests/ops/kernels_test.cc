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
        EXPECT_LE(ProblemError(check->info().problem, shape, runtime_), check->Tolerance(runtime_))
            << check->info().name << " in trial " << trial << (tuned ? ", tuned" : ", plain");
      }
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
