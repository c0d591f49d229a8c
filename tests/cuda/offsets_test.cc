// Runs kernels at the far end of arrays of more than 2^32 elements, of which only that end is ever
// touched, and so given memory.

#include <sys/mman.h>

#include <algorithm>
#include <system_error>

#include "cuda/attention.h"
#include "cuda/combine.h"
#include "cuda/experts.h"
#include "cuda/grouped_product.h"
#include "cuda/norm.h"
#include "cuda/rotary.h"
#include "tests/support/kernel_arrays.h"

namespace winnow::cuda {
namespace {

using T = Bfloat16;
constexpr int kWidth = 2048;
constexpr int64_t kRows = (int64_t{1} << 32) / kWidth + 2;

// [kRows, kWidth]: zeros, but for the last row.
class FarArray {
 public:
  explicit FarArray(float last = 0)
      : memory_(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (memory_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    std::fill_n(data() + (kRows - 1) * kWidth, kWidth, Narrow<T>(last));
  }
  FarArray(const FarArray&) = delete;
  ~FarArray() { munmap(memory_, kBytes); }

  T* data() const { return static_cast<T*>(memory_); }
  float FromEnd(int64_t count = 1) const { return Widen(data()[kRows * kWidth - count]); }

 private:
  static constexpr size_t kBytes = kRows * kWidth * sizeof(T);
  void* memory_;
};

template <typename Kernel>
void RunLastBlock(const Kernel& kernel) {
  LaunchOnHost(kernel, [](const HostKernel& erased) {
    Emulator::Run(erased, /*reversed=*/false, erased.blocks - 1);
  });
}

std::vector<T> Filled(float value) { return std::vector<T>(kWidth, Narrow<T>(value)); }

TEST(FarOffsets, AddAndNorm) {
  const FarArray stream(1), delta(2), out;
  RunLastBlock(AddAndNormKernel<T>{stream.data(), delta.data(), Filled(7).data(), out.data(), kRows,
                                   kWidth, 1.5, 0});
  EXPECT_EQ(stream.FromEnd(), 4);
  EXPECT_EQ(out.FromEnd(), 7);
}

TEST(FarOffsets, NormAndRotate) {
  constexpr int kPairs = kWidth / 8;  // of two query heads, a key head and a value head
  const FarArray qkv(3), cos, sin;
  cos.data()[kRows * kPairs - 1] = Narrow<T>(2);
  RunLastBlock(NormAndRotateKernel<T>{qkv.data(), nullptr, nullptr, cos.data(), sin.data(), kRows,
                                      2, 1, kPairs, 0});
  EXPECT_EQ(qkv.FromEnd(2 * kPairs + 1), 6);
}

TEST(FarOffsets, Gated) {
  const FarArray gate_up(64), out;
  RunLastBlock(GatedKernel<T>{gate_up.data(), out.data(), kRows, kWidth / 2});
  EXPECT_EQ(out.FromEnd(kRows * kWidth / 2 + 1), 64 * 64);
}

TEST(FarOffsets, SpreadAndCombine) {
  const FarArray outputs;
  const int64_t row = kRows - 1;
  const float gate = 2;
  std::vector<T> stream = Filled(3);
  LaunchOnHost(SpreadKernel<T>{stream.data(), &row, outputs.data(), 1, kWidth, 1}, Emulate);
  EXPECT_EQ(outputs.FromEnd(), 3);
  LaunchOnHost(
      CombineKernel<T>{stream.data(), outputs.data(), &row, &gate, nullptr, 1, kWidth, 1, 1},
      Emulate);
  EXPECT_EQ(Widen(stream.back()), 9);
}

TEST(FarOffsets, GroupedProduct) {
  const FarArray weights(3);
  const int32_t ends[] = {0, 1};
  std::vector<T> out(kRows / 2);
  RunLastBlock(GroupedProductKernel<T>{Filled(2).data(), weights.data(), ends, out.data(), 1, 2,
                                       kRows / 2, kWidth});
  EXPECT_EQ(Widen(out.back()), 6 * kWidth);
}

TEST(FarOffsets, Attention) {
  constexpr int kHeadDim = 8;
  const FarArray cache(3);
  const std::vector<T> qkv = Filled(1);
  const int64_t row = kRows - 1;
  const int64_t position = 0;
  float maxima[2], totals[2], weighted[2 * kHeadDim];
  LaunchOnHost(AttendKernel<T>{{.qkv = qkv.data(),
                                .keys = cache.data(),
                                .values = cache.data(),
                                .rows = &row,
                                .positions = &position,
                                .maxima = maxima,
                                .totals = totals,
                                .weighted = weighted,
                                .tokens = 1,
                                .cache_rows = kRows,
                                .capacity = kWidth / kHeadDim,
                                .heads = 1,
                                .kv_heads = 1,
                                .head_dim = kHeadDim,
                                .scale = 1}},
               Emulate);
  EXPECT_EQ(maxima[0], 3 * kHeadDim);
  EXPECT_EQ(weighted[0], 3);
}

}  // namespace
}  // namespace winnow::cuda
