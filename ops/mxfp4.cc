#include "ops/mxfp4.h"

#include "ops/e8m0.h"
#include "ops/fp4.h"

namespace winnow {

Tensor DecodeMxfp4(const Mxfp4& stored) {
  return DecodeFp4(stored.blocks)
      .mul_(DecodeE8m0(stored.scales).unsqueeze(2).to(at::kBFloat16))
      .flatten(1);
}

Mxfp4 EncodeMxfp4(const Tensor& weight) {
  const Tensor blocks = weight.to(at::kFloat).contiguous().unflatten(1, {-1, kMxfp4Block});
  const Tensor scales = E8m0Above(blocks.abs().amax(2).to(at::kDouble) / kLargestFp4);
  return {EncodeFp4(blocks / DecodeE8m0(scales).unsqueeze(2)), scales};
}

}  // namespace winnow
