// FP8 codes with a scale for the matrix, for each row or for each block. The scales are floats, or
// powers of two in a byte each.

#include "ops/fp8.h"

#include <absl/strings/str_cat.h>

#include "checkpoint/format/codecs/codec.h"
#include "ops/e8m0.h"
#include "ops/upload.h"

namespace winnow {
namespace {

class Fp8 : public WeightCodec {
 public:
  Fp8(const StoredWeight& stored, std::string scale_ending, Schemes schemes)
      : WeightCodec(stored), ending_(std::move(scale_ending)) {
    if (codes().dim() < 2 || codes().scalar_type() != at::kFloat8_e4m3fn ||
        !(scales().is_floating_point() || in_bytes())) {
      throw InputError("it is ", codes().scalar_type(), " with ", scales().scalar_type(),
                       " scales; FP8 is a float8_e4m3fn matrix with one tensor of scales, which ",
                       "are floating point or uint8 exponents");
    }
    power_of_two_ = in_bytes() || std::ranges::any_of(schemes, &Scheme::power_of_two);
    FindBlock(schemes);
  }

  Shape DecodedShape() const override { return codes().sizes().vec(); }

  Shapes ShapesFor(const Shape& decoded) const override {
    Shape grid = scales().sizes().vec();
    if (span_ == Span::kRow) grid[0] = decoded[0];
    if (span_ == Span::kBlock) {
      const auto [down, across] = block_.GridOver(decoded[0], decoded[1]);
      grid = {down, across};
    }
    return {{"", decoded}, {ending_, grid}};
  }

  Tensor Decode(at::Device device) const override {
    const Tensor factors = in_bytes() ? DecodeE8m0(Uploaded(scales().view(at::kByte), device))
                                      : Uploaded(scales(), device);
    return DecodeFp8(Uploaded(codes(), device), factors, block_);
  }

  StoredWeight Encode(const Tensor& weight) const override {
    const at::ScalarType type = scales().scalar_type();
    const Tensor wanted = Fp8Scales(weight, block_, power_of_two_);
    Tensor own;
    Tensor factors;
    if (in_bytes()) {
      const Tensor bytes = E8m0Above(wanted);
      own = bytes.view(type);
      factors = DecodeE8m0(bytes);
    } else {
      // A narrow type may round a small scale to 0.
      const Tensor rounded = wanted.to(type).to(at::kFloat);
      factors = rounded.masked_fill(rounded == 0, 1);
      own = factors.to(type);
    }
    Shape grid = ShapesFor(weight.sizes().vec()).at(ending_);
    return {{"", EncodeFp8(weight, factors, block_)}, {ending_, own.view(grid)}};
  }

  StoredWeight SelectRows(const Tensor& rows) const override {
    if (span_ != Span::kBlock || block_.rows == 1) return WeightCodec::SelectRows(rows);
    if (rows.equal(at::arange(codes().size(0), rows.options()))) return stored_;
    if (std::max(codes().size(0), rows.size(0)) > block_.rows)
      return Encode(Decode(at::kCPU).index_select(0, rows));
    const Tensor kept = codes().view(at::kByte).index_select(0, rows);
    return {{"", kept.view(at::kFloat8_e4m3fn)}, {ending_, scales()}};
  }

 private:
  // What shares a scale.
  enum class Span { kBlock, kRow, kMatrix };

  const Tensor& codes() const { return stored_.at(""); }
  const Tensor& scales() const { return stored_.at(ending_); }
  bool in_bytes() const { return IsE8m0(scales().scalar_type()); }

  // Returns whether each matrix has scales of this shape.
  bool HasGrid(at::IntArrayRef grid) const {
    Shape shape = codes().sizes().slice(0, codes().dim() - 2).vec();
    shape.insert(shape.end(), grid.begin(), grid.end());
    return scales().sizes().equals(shape);
  }

  // Takes the first that fits the scales' shape: a block of the config, a row, or the matrix.
  void FindBlock(Schemes schemes) {
    const int64_t rows = codes().size(-2);
    const int64_t columns = codes().size(-1);
    std::string stated;
    for (const Scheme& scheme : schemes) {
      if (scheme.numbers != Scheme::kFp8 || scheme.block_columns == 0) continue;
      block_ = {std::max<int64_t>(scheme.block_rows, 1), scheme.block_columns};
      if (HasGrid(block_.GridOver(rows, columns))) return;
      stated = absl::StrCat(block_.rows, ", ", block_.columns);
    }
    if (HasGrid({rows, 1}) || HasGrid({rows})) {
      span_ = Span::kRow;
      block_ = {1, columns};
    } else if (HasGrid({}) || HasGrid({1}) || HasGrid({1, 1})) {
      span_ = Span::kMatrix;
      block_ = {rows, columns};
    } else {
      throw InputError("its scales ", scales().sizes(), " do not fit its shape ", codes().sizes(),
                       " by tensor, by channel or by the config's block [", stated, "]");
    }
  }

  const std::string ending_;  // of the scales
  Span span_ = Span::kBlock;
  Fp8Block block_{};
  bool power_of_two_ = false;
};

}  // namespace

std::unique_ptr<WeightCodec> OpenFp8(const StoredWeight& stored, Schemes schemes) {
  const std::string ending = ScaleEnding(stored, "");
  return ending.empty() ? nullptr : std::make_unique<Fp8>(stored, ending, schemes);
}

}  // namespace winnow
