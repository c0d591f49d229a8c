#include "ops/rotary.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/pow.h>

#include "ops/autograd.h"
#include "ops/cpu/rows.h"
#include "ops/gpu/forms.h"
#include "ops/host_elements.h"
#include "ops/kernel_check.h"
#include "ops/norm.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

void NormAndRotatePlain(const Tensor& heads, const Tensor& gain, double epsilon,
                        const Rotary& rotary) {
  const std::vector<Tensor> halves =
      (gain.defined() ? RmsNormPlain(heads, gain, epsilon) : heads).chunk(2, -1);
  const Tensor cos = rotary.cos.unsqueeze(1);
  const Tensor sin = rotary.sin.unsqueeze(1);
  heads.copy_(at::cat({halves[0] * cos - halves[1] * sin, halves[1] * cos + halves[0] * sin}, -1));
}

void NormAndRotateCpu(const Qkv& qkv, const QkNorm& norm, const Rotary& rotary) {
  const int64_t tokens = qkv.joined.size(0);
  const int64_t all_heads = qkv.heads + 2 * qkv.kv_heads;
  const int64_t size = qkv.joined.size(2);
  float* joined = HostElements(qkv.joined, {tokens, all_heads, size});
  const float* query_gain = HostElements(norm.query, {size});
  const float* key_gain = HostElements(norm.key, {size});
  const float* cos = HostElements(rotary.cos, {tokens, size / 2});
  const float* sin = HostElements(rotary.sin, {tokens, size / 2});
  ParallelRanges(tokens, RowsPerTask(all_heads * size), [&](int64_t begin, int64_t end) {
    for (int64_t token = begin; token < end; ++token) {
      for (int64_t head = 0; head < qkv.heads + qkv.kv_heads; ++head) {
        float* x = joined + (token * all_heads + head) * size;
        const float* gain = head < qkv.heads ? query_gain : key_gain;
        if (gain != nullptr) cpu::Normalize(x, gain, static_cast<float>(norm.epsilon), size, x);
        cpu::Rotate(x, cos + token * (size / 2), sin + token * (size / 2), size);
      }
    }
  });
}

Problem RotaryProblem(ProblemInputs& inputs) {
  const KernelShape& shape = inputs.shape();
  const Runtime& runtime = inputs.runtime();
  const Qkv qkv{inputs.Values({shape.tokens, shape.heads + 2 * shape.kv_heads, shape.head_dim}),
                shape.heads, shape.kv_heads};
  QkNorm norm{.epsilon = 1e-2};
  if (shape.qk_norm) {
    // Near 1, so that the values stay finite however often they are turned.
    norm.query = (inputs.Values({shape.head_dim}, 0.25) + 1).to(inputs.tested()).to(runtime.dtype);
    norm.key = norm.query.flip(0);
  }
  const Tensor positions = at::arange(shape.tokens, runtime.options().dtype(at::kLong));
  const auto [cos, sin] =
      RotaryAt(positions % shape.positions,
               at::pow(1e-4, at::arange(0, shape.head_dim, 2, at::kFloat) / shape.head_dim)
                   .to(runtime.device),
               1, inputs.tested());
  const Rotary rotary{cos.to(runtime.dtype), sin.to(runtime.dtype)};
  const auto run = [=]() -> Problem::Results {
    NormAndRotate(qkv, norm, rotary, runtime);
    return {qkv.joined};
  };
  return {.run = run, .bytes = inputs.Bytes(2 * (qkv.query().numel() + qkv.key().numel()))};
}

KernelCheck norm_and_rotate({"rotary", OnGpuOrInFloat32, RotaryProblem, [](const Runtime&) {
                               return std::vector<KernelShape>{{},
                                                               {.qk_norm = false},
                                                               {.tokens = 3, .head_dim = 128},
                                                               {.tokens = 3, .head_dim = 80}};
                             }});

}  // namespace

Rotary RotaryAt(const Tensor& positions, const Tensor& frequencies, double scale,
                at::ScalarType dtype, int64_t unturned) {
  const Tensor angles = positions.to(at::kFloat).unsqueeze(1) * frequencies;
  const auto finished = [&](const Tensor& values, double at_rest) {
    const Tensor rounded = values.mul_(scale).to(dtype);
    return unturned == 0 ? rounded : at::constant_pad_nd(rounded, {0, unturned}, at_rest);
  };
  return {finished(angles.cos(), 1), finished(angles.sin(), 0)};
}

Tensor Rotated(const Tensor& heads, const Rotary& rotary, int64_t first, bool interleaved) {
  const int64_t pairs = rotary.cos.size(1);
  const int64_t axis = interleaved ? 3 : 2;  // along which a pair's two numbers lie
  const Tensor part = heads.narrow(2, first, 2 * pairs).to(AccumulationType(heads.scalar_type()));
  const std::vector<Tensor> two =
      (interleaved ? part.unflatten(2, {pairs, 2}) : part.unflatten(2, {2, pairs})).unbind(axis);
  const Tensor cos = rotary.cos.unsqueeze(1);
  const Tensor sin = rotary.sin.unsqueeze(1);
  const Tensor turned = at::stack({two[0] * cos - two[1] * sin, two[1] * cos + two[0] * sin}, axis);
  return at::cat({heads.slice(2, 0, first), turned.flatten(2).to(heads.scalar_type()),
                  heads.slice(2, first + 2 * pairs)},
                 2);
}

void NormAndRotate(const Qkv& qkv, const QkNorm& norm, const Rotary& rotary,
                   const Runtime& runtime) {
  if (Tracked(qkv.joined, norm.query, norm.key) || !norm_and_rotate.Allows(runtime)) {
    NormAndRotatePlain(qkv.query(), norm.query, norm.epsilon, rotary);
    NormAndRotatePlain(qkv.key(), norm.key, norm.epsilon, rotary);
  } else if (runtime.gpu_kernels()) {
    gpu::NormAndRotate(qkv, norm, rotary, runtime);
  } else {
    NormAndRotateCpu(qkv, norm, rotary);
  }
}

}  // namespace winnow
