// The "pack-quantized" format of compressed-tensors. A word holds codes of consecutive columns, or
// zero points of consecutive rows. A symmetric weight stores no zero points.

#include "checkpoint/format/codecs/integer_codec.h"
#include "ops/upload.h"

namespace winnow {
namespace {

class PackedIntegers : public IntegerCodec {
 public:
  using IntegerCodec::IntegerCodec;

  StoredWeight Resized(const Shape& decoded) const override {
    StoredWeight resized = IntegerCodec::Resized(decoded);
    resized["_shape"] = ShapeTensor(decoded);
    return resized;
  }

 private:
  // Reading each weight_shape would make opening a large checkpoint touch all parts of its files.
  // So the shape follows from the number of groups wherever that is enough.
  std::optional<Shape> SuggestedShape(bool only) const override {
    const Tensor& stated = stored_.at("_shape");
    if (!HasWords("_packed") || scales().dim() != 2 || stated.numel() != 2 ||
        !at::isIntegralType(stated.scalar_type(), /*includeBool=*/false) ||
        (has_zeros() && !HasWords("_zero_point"))) {
      return std::nullopt;
    }
    const int64_t columns = scales().size(1) * grid().group_size;
    if (only && grid().WordsFor(columns) == stored_.at("_packed").size(1))
      return Shape{scales().size(0), columns};
    const Shape shape = ToVector<int64_t>(stated);
    if (std::max(shape[0], shape[1]) > std::numeric_limits<int>::max()) return std::nullopt;
    return shape;
  }
  Shapes AllShapes(int64_t rows, int64_t columns) const override {
    const int64_t groups = grid().GroupsIn(columns);
    return {{"_packed", {rows, grid().WordsFor(columns)}},
            {"_scale", {rows, groups}},
            {"_zero_point", {grid().WordsFor(rows), groups}},
            {"_g_idx", {columns}},
            {"_shape", {2}}};
  }

  IntegerMatrix Unpack(at::Device device) const override {
    const Shape shape = DecodedShape();
    if (const Shape stated = ToVector<int64_t>(stored_.at("_shape")); stated != shape) {
      throw InputError("its weight_shape is ", at::IntArrayRef(stated),
                       ", but its codes and scales are those of ", at::IntArrayRef(shape));
    }
    const int bits = grid().bits;
    const Tensor codes = UnpackCodes(Uploaded(stored_.at("_packed"), device), bits, shape[1]);
    const Tensor zeros =
        has_zeros()
            ? UnpackCodes(Uploaded(stored_.at("_zero_point"), device).t(), bits, shape[0]).t()
            : codes.new_full(scales().sizes(), grid().middle());
    return {grid(), codes, Uploaded(scales(), device), zeros, CheckedGroups(device)};
  }

  StoredWeight Pack(const IntegerMatrix& matrix) const override {
    const int bits = grid().bits;
    StoredWeight packed = {{"_packed", PackCodes(matrix.codes, bits)},
                           {"_scale", matrix.scales.contiguous()},
                           {"_shape", ShapeTensor(matrix.codes.sizes().vec())}};
    if (has_zeros()) packed["_zero_point"] = PackCodes(matrix.zeros.t(), bits).t().contiguous();
    if (stored_.contains("_g_idx")) {
      packed["_g_idx"] =
          matrix.groups.defined() ? matrix.groups : grid().GroupsInOrder(matrix.codes.size(1));
    }
    return packed;
  }

  ZeroPoints AllowedZeros() const override {
    return has_zeros() ? ZeroPoints::kAny : ZeroPoints::kMiddle;
  }
  const Tensor& scales() const override { return stored_.at("_scale"); }
  Tensor GroupIndex() const override {
    return stored_.contains("_g_idx") ? stored_.at("_g_idx") : Tensor();
  }

  bool has_zeros() const { return stored_.contains("_zero_point"); }
  Tensor ShapeTensor(const Shape& shape) const {
    return Indices(shape).to(stored_.at("_shape").scalar_type());
  }
};

}  // namespace

std::unique_ptr<WeightCodec> OpenPackedIntegers(const StoredWeight& stored, Schemes schemes) {
  if (!HasEndings(stored, {"_packed", "_scale", "_shape"}, {"_zero_point", "_g_idx"}))
    return nullptr;
  const auto symmetric = [](const Scheme& scheme) { return !scheme.has_zero_points; };
  if (!stored.contains("_zero_point") && std::ranges::none_of(schemes, symmetric))
    throw InputError(
        "it has no weight_zero_point, though the config says that it is not symmetric");
  return OpenIntegers<PackedIntegers>(stored, schemes, "pack-quantized");
}

}  // namespace winnow
