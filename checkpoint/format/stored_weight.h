// Converts between a weight and the tensors that a checkpoint stores for it. The tensors' names,
// types and shapes decide the format, and each format is a file in codecs/.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "checkpoint/format/quantization.h"
#include "ops/tensor.h"

namespace winnow {

// The tensors that store one weight, keyed by the endings of their names; see StoredName(). An
// unquantised weight, which any checkpoint may have, has only the key "".
using StoredWeight = std::map<std::string, Tensor>;

// Returns the name of one of a weight's tensors. Most endings are appended, as "_scale" is in
// "q_proj.weight_scale". One that starts with a dot replaces ".weight", as in "q_proj.qweight".
std::string StoredName(const std::string& weight, const std::string& ending);

// Returns the tensors that store the named weight; empty if it is absent. `find` returns the tensor
// of a name, or null.
StoredWeight CollectWeight(const std::string& name, const Quantization& quantization,
                           const std::function<const Tensor*(const std::string&)>& find);

// Returns whether the named tensor serves to quantise activations or the KV cache. winnow quantises
// neither, and only carries such a tensor over.
bool IsActivationScale(const std::string& name, const Quantization& quantization);
// Returns the value of the named activation scale that covers the ranges of both `a` and `b`.
Tensor WiderActivationScale(const std::string& name, const Tensor& a, const Tensor& b);

// Returns the shape of the decoded weight. Throws an InputError if the tensors do not form a valid
// weight.
std::vector<int64_t> DecodedShape(const StoredWeight& stored, const Quantization& quantization);

// Returns the shape of each tensor that would store a weight of the `decoded` shape, in the format
// of `like`. The keys are those of `like`. Throws an InputError if the format has no such shape.
std::map<std::string, std::vector<int64_t>> StoredShapes(const StoredWeight& like,
                                                         const std::vector<int64_t>& decoded,
                                                         const Quantization& quantization);
// Returns the weight either padded with zeros, or cut, at the ends of its axes to the `decoded`
// shape. Padding keeps every code and scale. A cut weight consists of views, and is only fit to be
// the `like` of EncodeWeight().
StoredWeight Resized(const StoredWeight& stored, const std::vector<int64_t>& decoded,
                     const Quantization& quantization);
// Returns the matrix that consists of these `rows`, an int64 vector. They keep their codes and
// scales, unless FP8 blocks span several rows and the matrix has more than one row of blocks. Then
// they are encoded again.
StoredWeight SelectRows(const StoredWeight& stored, const Tensor& rows,
                        const Quantization& quantization);

// Returns an unquantised weight unchanged, without moving it. Decodes a quantised one on `device`:
// MXFP4 and unscaled FP8 to bfloat16, which holds them exactly, and the others to float32. Throws
// an InputError if the tensors' values cannot be right.
Tensor DecodeWeight(const StoredWeight& stored, const Quantization& quantization,
                    at::Device device);
// Encodes a CPU weight with the same format, element types and shapes as `like`.
StoredWeight EncodeWeight(const Tensor& weight, const StoredWeight& like,
                          const Quantization& quantization);
// Encodes weights that a serving engine joins into one, such as an expert's gate and up matrices,
// each as its own of `likes`. In NVFP4 they get the same global scale, since an engine keeps one.
std::vector<StoredWeight> EncodeJoined(const std::vector<Tensor>& weights,
                                       std::vector<StoredWeight> likes,
                                       const Quantization& quantization);

}  // namespace winnow
