// What the formats of packed integers share. Each says only how it packs an IntegerMatrix.
#pragma once

#include "checkpoint/format/codecs/codec.h"
#include "ops/integer_matrix.h"

namespace winnow {

class IntegerCodec : public WeightCodec {
 public:
  using WeightCodec::WeightCodec;

  // Chooses the first of the config's schemes that the tensors fit, and must be called before any
  // other member. Throws an InputError that names `format` if there is none.
  void Fit(Schemes schemes, const char* format);

  Shape DecodedShape() const override { return shape_; }
  Shapes ShapesFor(const Shape& decoded) const override;
  Tensor Decode(at::Device device) const override { return DecodeIntegers(Unpack(device)); }
  StoredWeight Encode(const Tensor& weight) const override;
  StoredWeight Resized(const Shape& decoded) const override;
  StoredWeight SelectRows(const Tensor& rows) const override;

 protected:
  // Returns the decoded shape that the tensors suggest under grid(), or nothing if their types or
  // numbers of axes are wrong. `only` says that the config has no other scheme of integers.
  virtual std::optional<Shape> SuggestedShape(bool only) const = 0;
  // Returns the shapes of all the tensors that the format can have, under grid().
  virtual Shapes AllShapes(int64_t rows, int64_t columns) const = 0;
  // Returns the number that the rows must be a multiple of.
  virtual int RowMultiple() const { return 1; }
  virtual IntegerMatrix Unpack(at::Device device) const = 0;
  // Returns the tensors that this weight has, storing the CPU `matrix` in its place.
  virtual StoredWeight Pack(const IntegerMatrix& matrix) const = 0;
  // Returns the zero points that Encode() may choose.
  virtual ZeroPoints AllowedZeros() const = 0;
  virtual const Tensor& scales() const = 0;
  // Returns the tensor that gives each column's group. It is undefined if there is none.
  virtual Tensor GroupIndex() const { return {}; }

  const Scheme& scheme() const { return *scheme_; }
  IntegerGrid grid() const { return {scheme_->bits, scheme_->block_columns}; }
  // Returns GroupIndex() for an IntegerMatrix. Throws an InputError if it names no group.
  Tensor CheckedGroups(at::Device device) const;
  // Returns whether the tensor with this ending is an int32 matrix.
  bool HasWords(const std::string& ending) const;

 private:
  const Scheme* scheme_ = nullptr;
  const char* format_ = "";
  Shape shape_;
};

// Returns a codec of the class `Format` for `stored`. `name` is the format's.
template <typename Format>
std::unique_ptr<WeightCodec> OpenIntegers(const StoredWeight& stored, Schemes schemes,
                                          const char* name) {
  auto codec = std::make_unique<Format>(stored);
  codec->Fit(schemes, name);
  return codec;
}

}  // namespace winnow
