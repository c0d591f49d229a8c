#include "ops/experts.h"

#include <gtest/gtest.h>

namespace winnow {
namespace {

TEST(Route, OrdersLogitsThatFloat32CannotTellApart) {
  const Tensor x = at::tensor({1.5F, 0x1p-26F}).view({1, 2});
  const Tensor router = at::tensor({1.F, 1.F, 1.F, 3.F, 1.F, 2.F}).view({3, 2});
  const Routing routing = Route(x, router, 2, /*renormalize=*/true, {});
  EXPECT_EQ(ToVector<int>(routing.selected), (std::vector{1, 2}));
  EXPECT_EQ(ToVector<float>(routing.gates), (std::vector{0.5F, 0.5F}));
}

}  // namespace
}  // namespace winnow
