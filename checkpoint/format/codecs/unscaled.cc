// A weight that is one tensor: bfloat16, float16 or float32, or else FP8 with no scale.

#include "checkpoint/format/codecs/codec.h"
#include "ops/fp8.h"
#include "ops/upload.h"

namespace winnow {
namespace {

class Plain : public WeightCodec {
 public:
  using WeightCodec::WeightCodec;

  Shape DecodedShape() const override { return values().sizes().vec(); }
  Shapes ShapesFor(const Shape& decoded) const override { return {{"", decoded}}; }
  Tensor Decode(at::Device /*device*/) const override { return values(); }
  StoredWeight Encode(const Tensor& weight) const override {
    return {{"", weight.to(values().scalar_type())}};
  }

 protected:
  const Tensor& values() const { return stored_.at(""); }
};

class UnscaledFp8 : public Plain {
 public:
  // `among_scaled` says that the config promises scales, so this weight may have lost its own. Only
  // the first row is checked at once, because opening a checkpoint must not read it all.
  UnscaledFp8(const StoredWeight& stored, bool among_scaled)
      : Plain(stored), suspect_(among_scaled && values().dim() > 1 && values().numel() > 0) {
    if (suspect_) RefuseCodes(values().flatten(0, -2)[0]);
  }

  Tensor Decode(at::Device device) const override {
    if (suspect_) RefuseCodes(values());
    return Uploaded(values(), device).to(at::kBFloat16);
  }
  // A cast gives NaN or infinity for a value that is too large.
  StoredWeight Encode(const Tensor& weight) const override {
    const double largest = values().scalar_type() == at::kFloat8_e5m2 ? 57'344 : kLargestFp8;
    return Plain::Encode(weight.to(at::kFloat).clamp(-largest, largest));
  }

 private:
  // Scaling takes the largest value of a block to between 224 and 448. No trained matrix comes
  // near that.
  static void RefuseCodes(const Tensor& part) {
    const auto largest = part.to(at::kBFloat16).abs_().max().item<double>();
    if (largest < 128) return;
    throw InputError("it is FP8 with no scales, but has values as large as ", largest,
                     "; its scales must be missing");
  }

  const bool suspect_;
};

}  // namespace

std::unique_ptr<WeightCodec> OpenUnscaled(const StoredWeight& stored, Schemes schemes) {
  if (stored.size() != 1 || !stored.contains("")) return nullptr;
  const Tensor& values = stored.at("");
  if (IsPlainType(values)) return std::make_unique<Plain>(stored);
  const at::ScalarType type = values.scalar_type();
  if (type == at::kFloat8_e4m3fn || type == at::kFloat8_e5m2)
    return std::make_unique<UnscaledFp8>(stored, !schemes.empty());
  throw InputError("it has type ", type, "; weights ", schemes.empty() ? "" : "without scales ",
                   "must be bfloat16, float16 or float32, or else FP8");
}

}  // namespace winnow
