#pragma once

#include <cstdint>
#include <string>

#include "ops/runtime_options.h"
#include "ops/tensor.h"

namespace winnow {

// Where and how to compute.
struct Runtime {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;  // of the arithmetic
  bool tuned = true;                  // false: only the plain LibTorch form of each operation
  int64_t memory = int64_t{4} << 30;  // bytes on the device to plan with

  at::TensorOptions options() const { return at::TensorOptions(dtype).device(device); }
};

// Resolves "auto" for weights stored as `stored`, and sets the process's thread count.
// Throws an InputError for a value that is unknown or a device that is absent.
Runtime MakeRuntime(const RuntimeOptions& options, at::ScalarType stored);

// The GPUs that this build can use: none without CUDA, or without a driver.
int CudaDeviceCount();
bool CpuHasBfloat16();

// "float32", "bfloat16" or "float16".
std::string DtypeName(at::ScalarType dtype);

}  // namespace winnow
