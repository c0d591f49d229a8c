#include "ops/linear.h"

#include <hwy/targets.h>

#include "ops/kernel_check.h"
#include "tests/support/runtimes.h"

namespace winnow {
namespace {

using LinearTest = OnEveryRuntime;

TEST_P(LinearTest, GroupsMatchFloat64ForEveryStoredType) {
  const std::vector<int64_t> counts = {0, 1, 2, 3, 0, 133, 0};
  for (const at::ScalarType stored : {at::kFloat, at::kBFloat16, at::kHalf}) {
    for (const auto& [columns, width] : {std::pair{1, 1}, {197, 45}, {50, 1'024}}) {
      const Tensor x = UniformTensor({139, width}, 1, runtime_);
      std::vector<Tensor> weights;
      std::vector<Tensor> expected;
      for (const Tensor& rows : x.split_with_sizes(counts)) {
        const Tensor weight = UniformTensor({columns, width}, weights.size(), {}).to(stored);
        weights.push_back(Place(weight, runtime_));
        expected.push_back(rows.to(at::kDouble).mm(weights.back().to(at::kDouble).t()));
      }
      EXPECT_LE(RelativeError(GroupedLinear(x, weights, counts, runtime_), at::cat(expected)),
                2 * Tolerance())
          << stored << " " << columns << " x " << width;
    }
  }
  EXPECT_EQ(KernelFallbacks(), std::vector<std::string>());
}

INSTANTIATE_TEST_SUITE_P(, LinearTest, LinearTest::All(), LinearTest::Name);

TEST(Place, LeavesStoredWeightsMappedOnTheCpu) {
  const Tensor weight = UniformTensor({4, 4}, 1, {}).to(at::kBFloat16);
  EXPECT_EQ(Place(weight, {}).const_data_ptr(), weight.const_data_ptr());
  EXPECT_EQ(Place(weight, {.tuned = false}).scalar_type(), at::kFloat);
}

TEST(CpuKernels, PassTheirChecksInEveryInstructionSetOfThisProcessor) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const KernelReport& report : CheckKernels({})) {
      EXPECT_TRUE(report.passed()) << hwy::TargetName(target) << " " << report.kernel;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace winnow
