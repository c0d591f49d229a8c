// The part of LibTorch that winnow uses. It is the precompiled header: whole ATen takes half as
// long again to parse.
#pragma once

#include <cstdint>
#include <vector>

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

namespace winnow {

using Tensor = at::Tensor;

// A tensor's elements on the host, converted to T.
template <typename T>
std::vector<T> ToVector(const Tensor& tensor) {
  const Tensor flat = tensor.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
  const T* data = flat.const_data_ptr<T>();
  return {data, data + flat.numel()};
}

// An int64 vector on `device`.
template <typename Integers>
Tensor Indices(const Integers& values, at::Device device = at::kCPU) {
  return at::tensor(std::vector<int64_t>(values.begin(), values.end()), at::kLong).to(device);
}

}  // namespace winnow
