// AWQ's "gemm" packing. All its tensors are transposed, and a word holds 4-bit codes of eight
// consecutive rows: first the even ones, and then the odd ones.

#include "checkpoint/format/codecs/integer_codec.h"
#include "ops/upload.h"

namespace winnow {
namespace {

constexpr int kBits = 4;
constexpr int kPerWord = 8;

// From int32 [n, rows / 8] to uint8 [rows, n].
Tensor FromWords(const Tensor& words) {
  const Tensor codes = UnpackCodes(words, kBits, words.size(1) * kPerWord);
  return codes.unflatten(1, {-1, 2, kPerWord / 2}).transpose(2, 3).flatten(1).t();
}

Tensor ToWords(const Tensor& codes) {
  return PackCodes(codes.t().unflatten(1, {-1, kPerWord / 2, 2}).transpose(2, 3).flatten(1), kBits);
}

class Awq : public IntegerCodec {
 public:
  using IntegerCodec::IntegerCodec;

 private:
  std::optional<Shape> SuggestedShape(bool /*only*/) const override {
    if (grid().bits != kBits || !HasWords(".qweight") || !HasWords(".qzeros")) return std::nullopt;
    const Tensor& words = stored_.at(".qweight");
    return Shape{words.size(1) * kPerWord, words.size(0)};
  }
  Shapes AllShapes(int64_t rows, int64_t columns) const override {
    const int64_t groups = grid().GroupsIn(columns);
    return {{".qweight", {columns, rows / kPerWord}},
            {".qzeros", {groups, rows / kPerWord}},
            {".scales", {groups, rows}}};
  }
  int RowMultiple() const override { return kPerWord; }

  IntegerMatrix Unpack(at::Device device) const override {
    return {grid(), FromWords(Uploaded(stored_.at(".qweight"), device)),
            Uploaded(scales(), device).t(), FromWords(Uploaded(stored_.at(".qzeros"), device))};
  }
  StoredWeight Pack(const IntegerMatrix& matrix) const override {
    return {{".qweight", ToWords(matrix.codes)},
            {".qzeros", ToWords(matrix.zeros)},
            {".scales", matrix.scales.t().contiguous()}};
  }

  ZeroPoints AllowedZeros() const override { return ZeroPoints::kAny; }
  const Tensor& scales() const override { return stored_.at(".scales"); }
};

}  // namespace

std::unique_ptr<WeightCodec> OpenAwq(const StoredWeight& stored, Schemes schemes) {
  if (!HasEndings(stored, {".qweight", ".qzeros", ".scales"})) return nullptr;
  return OpenIntegers<Awq>(stored, schemes, "AWQ");
}

}  // namespace winnow
