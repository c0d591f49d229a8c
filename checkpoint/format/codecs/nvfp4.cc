// NVFP4: 4-bit floats, an FP8 scale for every 16 along a row, and a float32 scale for the matrix.
// ModelOpt multiplies by that global scale, and compressed-tensors divides by it.

#include "checkpoint/format/codecs/codec.h"
#include "ops/fp4.h"
#include "ops/fp8.h"
#include "ops/upload.h"

namespace winnow {
namespace {

constexpr int64_t kNvfp4Block = 16;
// The largest value under a global scale of 1.
constexpr double kRange = kLargestFp4 * kLargestFp8;
constexpr double kLeastFp8 = 1.0 / 512;

// How one library names the tensors.
struct Dialect {
  const char* codes;
  const char* global;
  bool divides;
};
constexpr Dialect kModelOpt = {"", "_scale_2", false};
constexpr Dialect kCompressedTensors = {"_packed", "_global_scale", true};

class Nvfp4 : public WeightCodec {
 public:
  Nvfp4(const StoredWeight& stored, Dialect dialect) : WeightCodec(stored), dialect_(dialect) {
    if (codes().scalar_type() != at::kByte || scales().scalar_type() != at::kFloat8_e4m3fn ||
        !IsPlainType(global()) || global().numel() != 1 || scales().dim() != 2 ||
        codes().sizes() != Shape{scales().size(0), scales().size(1) * kNvfp4Block / 2}) {
      throw InputError("it is stored as ", Described(stored), "; NVFP4 is a uint8 matrix with a ",
                       "float8_e4m3fn scale for every 8 bytes of a row, and one global scale");
    }
  }

  Shape DecodedShape() const override { return {codes().size(0), 2 * codes().size(1)}; }

  Shapes ShapesFor(const Shape& decoded) const override {
    RequireMultiple(decoded[1], "columns", kNvfp4Block, "NVFP4");
    return {{dialect_.codes, {decoded[0], decoded[1] / 2}},
            {"_scale", {decoded[0], decoded[1] / kNvfp4Block}},
            {dialect_.global, global().sizes().vec()}};
  }

  Tensor Decode(at::Device device) const override {
    Tensor values = DecodeFp4(Uploaded(codes(), device)).to(at::kFloat);
    values.unflatten(1, {-1, kNvfp4Block}).mul_(Steps(Uploaded(scales(), device)));
    return values;
  }

  StoredWeight Encode(const Tensor& weight) const override {
    const Tensor blocks = weight.to(at::kFloat).contiguous().unflatten(1, {-1, kNvfp4Block});
    const Tensor largest = blocks.abs().amax(2);
    const Tensor own = (largest / (kLargestFp4 * Factor()))
                           .masked_fill_(largest == 0, 1)
                           .clamp_(kLeastFp8, kLargestFp8)
                           .to(at::kFloat8_e4m3fn);
    return {{dialect_.codes, EncodeFp4(blocks / Steps(own)).flatten(1)},
            {"_scale", own},
            {dialect_.global, global()}};
  }

  // The old global scale stays if it suits the weights, so that a block whose values are unchanged
  // gets its old codes again. The 1% allows for values that were rounded to bfloat16 on their way.
  StoredWeight SharedScales(const std::vector<Tensor>& weights) const override {
    double largest = 0;
    for (const Tensor& weight : weights)
      largest = std::max(largest, weight.abs().max().item<double>());
    const double used = largest / (kRange * Factor());
    if (largest == 0 || (1.0 / 16 <= used && used <= 1.01)) return {{dialect_.global, global()}};
    const double fitting = dialect_.divides ? kRange / largest : largest / kRange;
    return {{dialect_.global, global().new_full(global().sizes(), fitting)}};
  }

 private:
  const Tensor& codes() const { return stored_.at(dialect_.codes); }
  const Tensor& scales() const { return stored_.at("_scale"); }
  const Tensor& global() const { return stored_.at(dialect_.global); }

  // Returns what the global scale multiplies the values by.
  double Factor() const {
    const auto value = global().item<double>();
    return dialect_.divides ? 1 / value : value;
  }

  // Returns what each block's codes are multiplied by, as float32 [rows, blocks, 1].
  Tensor Steps(const Tensor& block_scales) const {
    const Tensor steps = block_scales.to(at::kFloat).unsqueeze(2);
    const Tensor by = Uploaded(global().reshape({1}), steps.device()).to(at::kFloat);
    return dialect_.divides ? steps / by : steps * by;
  }

  const Dialect dialect_;
};

}  // namespace

std::unique_ptr<WeightCodec> OpenNvfp4(const StoredWeight& stored, Schemes /*schemes*/) {
  for (const Dialect& dialect : {kModelOpt, kCompressedTensors}) {
    if (HasEndings(stored, {dialect.codes, "_scale", dialect.global}))
      return std::make_unique<Nvfp4>(stored, dialect);
  }
  return nullptr;
}

}  // namespace winnow
