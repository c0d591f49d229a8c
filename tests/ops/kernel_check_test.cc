#include "ops/kernel_check.h"

#include <gmock/gmock.h>

namespace winnow {
namespace {

bool Always(const Runtime& /*runtime*/) { return true; }

TEST(KernelCheck, AWrongKernelIsMeasuredOnceThenReplacedAndRecorded) {
  int runs = 0;
  KernelCheck check("wrong", Always, [&](const Runtime& runtime) {
    ++runs;
    return runtime.dtype == at::kFloat ? 0.5 : 0;
  });
  testing::internal::CaptureStderr();
  EXPECT_FALSE(check.Allows({}));
  EXPECT_FALSE(check.Allows({}));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("wrong on cpu"));
  EXPECT_EQ(runs, 1);
  EXPECT_TRUE(check.Allows({.dtype = at::kHalf}));
  EXPECT_FALSE(check.Allows({.dtype = at::kHalf, .tuned = false}));
  EXPECT_THAT(KernelFallbacks(), testing::ElementsAre("wrong on cpu in float32"));
}

TEST(KernelCheck, AKernelThatThrowsIsReplaced) {
  KernelCheck check("throws", Always,
                    [](const Runtime&) -> double { throw std::runtime_error("no kernel image"); });
  testing::internal::CaptureStderr();
  EXPECT_FALSE(check.Allows({}));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("no kernel image"));
}

TEST(RelativeError, ANanIsInfinitelyWrong) {
  EXPECT_EQ(RelativeError(at::tensor({1.0, std::nan("")}), at::tensor({1.0, 1.0})), INFINITY);
}

}  // namespace
}  // namespace winnow
