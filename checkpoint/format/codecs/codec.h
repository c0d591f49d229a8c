// The interface of a format. Only stored_weight.cc and the formats include this.
#pragma once

#include <memory>

#include "checkpoint/format/schemes/scheme.h"
#include "checkpoint/format/stored_weight.h"

namespace winnow {

using Shape = std::vector<int64_t>;
using Shapes = std::map<std::string, Shape>;  // keyed as a StoredWeight is

// One stored weight, whose format is known. The members that share a name with a function of
// stored_weight.h have its contract. Those that read values take a single matrix, not fused
// experts.
class WeightCodec {
 public:
  explicit WeightCodec(StoredWeight stored) : stored_(std::move(stored)) {}
  virtual ~WeightCodec() = default;

  virtual Shape DecodedShape() const = 0;
  // Returns the shapes of the tensors that would store a matrix of the `decoded` shape.
  virtual Shapes ShapesFor(const Shape& decoded) const = 0;
  virtual Tensor Decode(at::Device device) const = 0;
  // Encodes a CPU weight of the decoded shape.
  virtual StoredWeight Encode(const Tensor& weight) const = 0;

  // By default each tensor is cut or padded to its shape: scales with ones, and codes with zeros.
  virtual StoredWeight Resized(const Shape& decoded) const;
  // By default a tensor is indexed along its first axis if its shape depends on the rows.
  virtual StoredWeight SelectRows(const Tensor& rows) const;
  // Returns the scales that all of `weights` must share if an engine is to join them. Encode()
  // keeps those as it finds them. By default there are none.
  virtual StoredWeight SharedScales(const std::vector<Tensor>& /*weights*/) const { return {}; }

 protected:
  const StoredWeight stored_;
};

// Each returns null if the tensors are not of its format. It throws an InputError if they are, but
// do not fit one another or any of the config's `schemes`.
std::unique_ptr<WeightCodec> OpenUnscaled(const StoredWeight& stored, Schemes schemes);
std::unique_ptr<WeightCodec> OpenFp8(const StoredWeight& stored, Schemes schemes);
std::unique_ptr<WeightCodec> OpenMxfp4(const StoredWeight& stored, Schemes schemes);
std::unique_ptr<WeightCodec> OpenNvfp4(const StoredWeight& stored, Schemes schemes);
std::unique_ptr<WeightCodec> OpenPackedIntegers(const StoredWeight& stored, Schemes schemes);
std::unique_ptr<WeightCodec> OpenAwq(const StoredWeight& stored, Schemes schemes);
std::unique_ptr<WeightCodec> OpenGptq(const StoredWeight& stored, Schemes schemes);

// Returns whether `stored` has all the `required` endings, and no others but `optional` ones.
bool HasEndings(const StoredWeight& stored, const std::vector<std::string>& required,
                const std::vector<std::string>& optional = {});
// Returns the ending of the scales, if `stored` has only those and the tensor with the ending
// `codes`. Otherwise it returns "".
std::string ScaleEnding(const StoredWeight& stored, const std::string& codes);
// Returns whether the tensor is bfloat16, float16 or float32.
bool IsPlainType(const Tensor& tensor);
// Returns the endings, types and shapes of the tensors, for an error message.
std::string Described(const StoredWeight& stored);
// Throws an InputError unless `size` is a multiple of `multiple`. `axis` is "rows" or "columns".
void RequireMultiple(int64_t size, const char* axis, int64_t multiple, const char* format);

}  // namespace winnow
