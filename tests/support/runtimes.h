#pragma once

#include <string>

#include <gtest/gtest.h>

#include "ops/runtime.h"

namespace winnow {

// A suite that runs on each device in each type, and skips visibly where there is no GPU.
class OnEveryRuntime : public ::testing::TestWithParam<std::tuple<at::DeviceType, at::ScalarType>> {
 public:
  static auto All() {
    return ::testing::Combine(::testing::Values(at::kCPU, at::kCUDA),
                              ::testing::Values(at::kFloat, at::kBFloat16, at::kHalf));
  }
  static std::string Name(const ::testing::TestParamInfo<ParamType>& info) {
    return at::Device(std::get<0>(info.param)).str() + "_" + DtypeName(std::get<1>(info.param));
  }

 protected:
  void SetUp() override {
    const auto [type, dtype] = GetParam();
    if (type == at::kCUDA && CudaDeviceCount() == 0) GTEST_SKIP() << "no GPU";
    runtime_ = {type == at::kCUDA ? at::Device(type, 0) : at::Device(type), dtype};
  }

  // Against float64, in the sense of RelativeError(): float32's accumulated error, or a few
  // roundings of a 16-bit type.
  double Tolerance() const {
    return runtime_.dtype == at::kFloat ? 1e-5 : runtime_.dtype == at::kHalf ? 0x1p-8 : 0x1p-5;
  }

  Runtime runtime_;
};

}  // namespace winnow
