// GPTQ's packing. All its tensors are transposed. A word holds codes of consecutive columns, or
// zero points of consecutive rows.

#include <numeric>

#include "checkpoint/format/codecs/integer_codec.h"
#include "ops/upload.h"

namespace winnow {
namespace {

class Gptq : public IntegerCodec {
 public:
  using IntegerCodec::IntegerCodec;

 private:
  std::optional<Shape> SuggestedShape(bool /*only*/) const override {
    if (!HasWords(".qweight") || !HasWords(".qzeros")) return std::nullopt;
    const Tensor& words = stored_.at(".qweight");
    const Tensor index = GroupIndex();
    return Shape{words.size(1), index.defined() ? index.numel() : words.size(0) * 32 / grid().bits};
  }
  Shapes AllShapes(int64_t rows, int64_t columns) const override {
    const int64_t groups = grid().GroupsIn(columns);
    return {{".qweight", {grid().WordsFor(columns), rows}},
            {".qzeros", {groups, grid().WordsFor(rows)}},
            {".scales", {groups, rows}},
            {".g_idx", {columns}},
            {".bias", {rows}}};
  }
  int RowMultiple() const override { return 32 / std::gcd(grid().bits, 32); }

  IntegerMatrix Unpack(at::Device device) const override {
    const Tensor words = Uploaded(stored_.at(".qweight"), device).t();
    return {grid(), UnpackCodes(words, grid().bits, DecodedShape()[1]),
            Uploaded(scales(), device).t(), Zeros(device), CheckedGroups(device)};
  }

  StoredWeight Pack(const IntegerMatrix& matrix) const override {
    const int bits = grid().bits;
    StoredWeight packed = {{".qweight", PackCodes(matrix.codes, bits).t().contiguous()},
                           {".qzeros", Shifted(PackCodes(matrix.zeros.t(), bits), -1)},
                           {".scales", matrix.scales.t().contiguous()}};
    if (stored_.contains(".g_idx")) {
      packed[".g_idx"] =
          matrix.groups.defined() ? matrix.groups : grid().GroupsInOrder(matrix.codes.size(1));
    }
    // A bias that the model has is a weight of its own, and does not come from here.
    if (stored_.contains(".bias"))
      packed[".bias"] = stored_.at(".bias").new_zeros({matrix.codes.size(0)});
    return packed;
  }

  // Kernels for a symmetric checkpoint do not read its zero points. Loaders disagree on what a
  // zero point of 0 has become when it is stored less one.
  ZeroPoints AllowedZeros() const override {
    if ((Zeros(at::kCPU) == grid().middle()).all().item<bool>()) return ZeroPoints::kMiddle;
    return scheme().zeros_less_one ? ZeroPoints::kPositive : ZeroPoints::kAny;
  }
  const Tensor& scales() const override { return stored_.at(".scales"); }
  Tensor GroupIndex() const override {
    return stored_.contains(".g_idx") ? stored_.at(".g_idx") : Tensor();
  }

  // Returns the zero points, as uint8 [rows, groups].
  Tensor Zeros(at::Device device) const {
    const Tensor words = Shifted(Uploaded(stored_.at(".qzeros"), device), 1);
    return UnpackCodes(words, grid().bits, DecodedShape()[0]).t();
  }

  // Adds `step` to each zero point in `words`, if the checkpoint stores them less one. As in
  // GPTQModel, one that overflows carries into the next, unless they have three bits.
  Tensor Shifted(const Tensor& words, int step) const {
    if (!scheme().zeros_less_one) return words;
    const int bits = grid().bits;
    const int last = (1 << bits) - 1;
    if (bits == 3) {
      const Tensor zeros = UnpackCodes(words, bits, words.size(1) * 32 / bits);
      return PackCodes((zeros + (step & last)).bitwise_and_(last), bits);
    }
    const int64_t ones = int64_t{0xffff'ffff} / last;
    return (words.to(at::kLong) + step * ones).to(at::kInt);
  }
};

}  // namespace

// AWQ has tensors of the same names, but its scheme has no index of groups.
std::unique_ptr<WeightCodec> OpenGptq(const StoredWeight& stored, Schemes schemes) {
  if (!HasEndings(stored, {".qweight", ".qzeros", ".scales"}, {".g_idx", ".bias"}) ||
      std::ranges::none_of(schemes, &Scheme::has_group_index)) {
    return nullptr;
  }
  return OpenIntegers<Gptq>(stored, schemes, "GPTQ");
}

}  // namespace winnow
