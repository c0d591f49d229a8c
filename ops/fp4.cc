#include "ops/fp4.h"

#include <array>
#include <mutex>
#include <unordered_map>

namespace winnow {
namespace {

// Of the codes 0 to 7. Adding 8 to a code negates it.
constexpr std::array<float, 8> kMagnitudes = {0, 0.5, 1, 1.5, 2, 3, 4, kLargestFp4};

// For each byte, its two bfloat16 values as one int32.
Tensor PairsOfValues() {
  const Tensor positive = at::tensor(at::ArrayRef<float>(kMagnitudes));
  const Tensor values = at::cat({positive, -positive}).to(at::kBFloat16);
  return at::stack({values.repeat({16}), values.repeat_interleave(16)}, 1).view(at::kInt).flatten();
}

// The copy is a blocking one, so any stream may read the table at once.
Tensor PairsOfValuesOn(at::Device device) {
  static std::mutex mutex;
  // Never destroyed: a device may have shut down by the time static destructors run.
  static auto& tables = *new std::unordered_map<at::Device, Tensor>();
  const std::lock_guard lock(mutex);
  Tensor& table = tables[device];
  if (!table.defined()) table = PairsOfValues().to(device);
  return table;
}

}  // namespace

Tensor DecodeFp4(const Tensor& bytes) {
  std::vector<int64_t> shape = bytes.sizes().vec();
  shape.back() *= 2;
  return PairsOfValuesOn(bytes.device())
      .index_select(0, bytes.flatten().to(at::kInt))
      .view(at::kBFloat16)
      .view(shape);
}

Tensor EncodeFp4(const Tensor& values) {
  const Tensor sizes = values.abs();
  const Tensor codes = values.signbit().to(at::kByte).mul_(8);
  for (size_t code = 1; code < kMagnitudes.size(); ++code) {
    const float halfway = (kMagnitudes.at(code - 1) + kMagnitudes.at(code)) / 2;
    codes.add_(code % 2 == 0 ? sizes >= halfway : sizes > halfway);
  }
  const Tensor pairs = codes.unflatten(-1, {-1, 2});
  return pairs.select(-1, 0).add(pairs.select(-1, 1), 16);
}

}  // namespace winnow
