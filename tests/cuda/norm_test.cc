#include "cuda/norm.h"

#include "cuda/rotary.h"
#include "tests/support/kernel_arrays.h"

namespace winnow::cuda {
namespace {

constexpr float kEpsilon = 0.01F;

template <typename T>
double Rms(const T* values, int64_t count) {
  double squares = 0;
  for (int64_t i = 0; i < count; ++i) squares += Exact(values[i]) * Exact(values[i]);
  return std::sqrt(squares / count + kEpsilon);
}

// The gains start `offset` elements into their array.
template <typename T>
void CheckAddAndNorm(int64_t tokens, int64_t hidden, bool add, int offset = 0) {
  SCOPED_TRACE(testing::Message() << tokens << " x " << hidden << ", adding " << add);
  constexpr float kScale = 0.22F;
  const auto before = RandomArray<T>(tokens * hidden, 1);
  const auto delta = RandomArray<T>(tokens * hidden, 2, 4);
  const auto gain = RandomArray<T>(offset + hidden, 3);
  for (const HostLauncher launcher : kBothOrders) {
    auto stream = before;
    auto out = UnwrittenArray<T>(tokens * hidden);
    LaunchOnHost(AddAndNormKernel<T>{stream.data(), add ? delta.data() : nullptr, &gain[offset],
                                     out.data(), tokens, hidden, kScale, kEpsilon},
                 launcher);
    for (int64_t row = 0; row < tokens * hidden; row += hidden) {
      const double rms = Rms(&stream[row], hidden);
      for (int64_t at = row; at < row + hidden; ++at) {
        Expected sum;
        (sum += Exact(before[at])) += add ? kScale * Exact(delta[at]) : 0;
        ASSERT_TRUE(IsClose(stream[at], sum, add ? 2 : 0)) << at;
        ASSERT_TRUE(IsClose(out[at], Exact(stream[at]) / rms * Exact(gain[offset + at - row]), 2));
      }
    }
  }
}

template <typename T>
void CheckRotation(int64_t tokens, int heads, int kv_heads, int head_dim, bool norm) {
  SCOPED_TRACE(testing::Message() << tokens << " x " << head_dim << ", norm " << norm);
  const int pairs = head_dim / 2;
  const int all_heads = heads + 2 * kv_heads;
  const auto before = RandomArray<T>(tokens * all_heads * head_dim, 1, 3);
  const std::vector<T> gains[] = {RandomArray<T>(head_dim, 2), RandomArray<T>(head_dim, 3)};
  const auto cos = RandomArray<T>(tokens * pairs, 4);
  const auto sin = RandomArray<T>(tokens * pairs, 5);
  for (const HostLauncher launcher : kBothOrders) {
    auto qkv = before;
    LaunchOnHost(NormAndRotateKernel<T>{qkv.data(), norm ? gains[0].data() : nullptr,
                                        norm ? gains[1].data() : nullptr, cos.data(), sin.data(),
                                        tokens, heads, kv_heads, pairs, kEpsilon},
                 launcher);
    for (int64_t row = 0; row < tokens * all_heads; ++row) {
      const T* in = &before[row * head_dim];
      const T* out = &qkv[row * head_dim];
      const int64_t head = row % all_heads;
      if (head >= heads + kv_heads) {
        ASSERT_TRUE(SameBits(out, in, head_dim)) << "a value changed in row " << row;
        continue;
      }
      const double rms = Rms(in, head_dim);
      const auto normed = [&](int i) {
        return Exact(in[i]) * (norm ? Exact(gains[head >= heads][i]) / rms : 1);
      };
      for (int i = 0; i < head_dim; ++i) {
        const int64_t angle = row / all_heads * pairs + i % pairs;
        Expected turned;
        turned += normed(i) * Exact(cos[angle]);
        turned += (i < pairs ? -normed(i + pairs) : normed(i - pairs)) * Exact(sin[angle]);
        ASSERT_TRUE(IsClose(out[i], turned, norm ? 4 : 2)) << row << ", " << i;
      }
    }
  }
}

template <typename T>
class NormKernels : public testing::Test {};
TYPED_TEST_SUITE(NormKernels, StoredTypes);

TYPED_TEST(NormKernels, AddAndNormMatchesFloat64) {
  for (const bool add : {false, true}) {
    CheckAddAndNorm<TypeParam>(1, 1, add);
    CheckAddAndNorm<TypeParam>(3, 43, add);
    CheckAddAndNorm<TypeParam>(2, 517, add);
    CheckAddAndNorm<TypeParam>(2, 2056, add);
    CheckAddAndNorm<TypeParam>(2, 64, add, /*offset=*/1);
  }
}

TYPED_TEST(NormKernels, NormAndRotateMatchesFloat64) {
  for (const bool norm : {false, true}) {
    CheckRotation<TypeParam>(1, 1, 1, 2, norm);
    CheckRotation<TypeParam>(7, 6, 2, 6, norm);
    CheckRotation<TypeParam>(3, 2, 1, 74, norm);
    CheckRotation<TypeParam>(5, 3, 1, 80, norm);
    CheckRotation<TypeParam>(3, 8, 1, 128, norm);
    CheckRotation<TypeParam>(1, 2, 1, 528, norm);
  }
}

}  // namespace
}  // namespace winnow::cuda
