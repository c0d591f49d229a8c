// MXFP4 in its two layouts: gpt-oss's, and the one that DeepSeek-V4 and compressed-tensors share.

#include "ops/mxfp4.h"

#include "checkpoint/format/codecs/codec.h"
#include "ops/e8m0.h"
#include "ops/upload.h"

namespace winnow {
namespace {

constexpr int64_t kBlockBytes = kMxfp4Block / 2;

// The blocks have an axis of their own. They run along the first axis of the plain weight, which
// gpt-oss stores as [in, out].
class Mxfp4Blocks : public WeightCodec {
 public:
  explicit Mxfp4Blocks(const StoredWeight& stored) : WeightCodec(stored) {
    const Tensor& blocks = stored.at("_blocks");
    if (!HasEndings(stored, {"_blocks", "_scales"}) || blocks.scalar_type() != at::kByte ||
        scales().scalar_type() != at::kByte || blocks.dim() < 3 || blocks.size(-1) != kBlockBytes ||
        blocks.sizes().slice(0, blocks.dim() - 1) != scales().sizes()) {
      throw InputError(
          "MXFP4 is uint8 _blocks [..., n, 16] with uint8 _scales [..., n], and nothing else; its "
          "_blocks are ",
          blocks.scalar_type(), " ", blocks.sizes());
    }
  }

  Shape DecodedShape() const override {
    Shape shape = scales().sizes().vec();
    shape.back() *= kMxfp4Block;
    std::iter_swap(shape.end() - 1, shape.end() - 2);
    return shape;
  }
  Shapes ShapesFor(const Shape& decoded) const override {
    RequireMultiple(decoded[0], "rows", kMxfp4Block, "MXFP4");
    const int64_t blocks = decoded[0] / kMxfp4Block;
    return {{"_blocks", {decoded[1], blocks, kBlockBytes}}, {"_scales", {decoded[1], blocks}}};
  }
  Tensor Decode(at::Device device) const override {
    return DecodeMxfp4({Uploaded(stored_.at("_blocks"), device), Uploaded(scales(), device)}).t();
  }
  StoredWeight Encode(const Tensor& weight) const override {
    const Mxfp4 encoded = EncodeMxfp4(weight.t());
    return {{"_blocks", encoded.blocks}, {"_scales", encoded.scales}};
  }
  StoredWeight SelectRows(const Tensor& rows) const override {
    RequireMultiple(rows.size(0), "rows", kMxfp4Block, "MXFP4");
    return Encode(Decode(at::kCPU).index_select(0, rows));
  }

 private:
  const Tensor& scales() const { return stored_.at("_scales"); }
};

// The codes are bytes [rows, columns / 2], and the scales are [rows, columns / 32].
class Mxfp4Rows : public WeightCodec {
 public:
  Mxfp4Rows(const StoredWeight& stored, std::string code_ending, std::string scale_ending)
      : WeightCodec(stored),
        code_ending_(std::move(code_ending)),
        scale_ending_(std::move(scale_ending)) {
    Shape wanted = scales().sizes().vec();
    if (wanted.size() >= 2) wanted.back() *= kBlockBytes;
    if (wanted.size() < 2 || codes().sizes() != wanted) {
      throw InputError("it is stored as ", Described(stored),
                       "; MXFP4 has a scale for every 16 bytes of a row");
    }
  }

  Shape DecodedShape() const override {
    Shape shape = codes().sizes().vec();
    shape.back() *= 2;
    return shape;
  }
  Shapes ShapesFor(const Shape& decoded) const override {
    RequireMultiple(decoded[1], "columns", kMxfp4Block, "MXFP4");
    return {{code_ending_, {decoded[0], decoded[1] / 2}},
            {scale_ending_, {decoded[0], decoded[1] / kMxfp4Block}}};
  }
  Tensor Decode(at::Device device) const override {
    return DecodeMxfp4({Uploaded(codes().view(at::kByte), device).unflatten(1, {-1, kBlockBytes}),
                        Uploaded(scales().view(at::kByte), device)});
  }
  StoredWeight Encode(const Tensor& weight) const override {
    const Mxfp4 encoded = EncodeMxfp4(weight);
    return {{code_ending_, encoded.blocks.flatten(1).view(codes().scalar_type())},
            {scale_ending_, encoded.scales.view(scales().scalar_type())}};
  }

 private:
  const Tensor& codes() const { return stored_.at(code_ending_); }
  const Tensor& scales() const { return stored_.at(scale_ending_); }

  const std::string code_ending_;
  const std::string scale_ending_;
};

}  // namespace

std::unique_ptr<WeightCodec> OpenMxfp4(const StoredWeight& stored, Schemes /*schemes*/) {
  if (stored.contains("_blocks")) return std::make_unique<Mxfp4Blocks>(stored);
  const std::string codes = stored.contains("_packed") ? "_packed" : "";
  const std::string scales = ScaleEnding(stored, codes);
  if (scales.empty() || !IsE8m0(stored.at(scales).scalar_type())) return nullptr;
  const at::ScalarType type = stored.at(codes).scalar_type();
  if (type != at::kByte && type != at::kChar) return nullptr;
  return std::make_unique<Mxfp4Rows>(stored, codes, scales);
}

}  // namespace winnow
