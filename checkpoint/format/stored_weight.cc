#include "checkpoint/format/stored_weight.h"

#include <array>

#include "checkpoint/format/codecs/codec.h"

namespace winnow {
namespace {

constexpr std::string_view kWeight = ".weight";

// Of all formats.
constexpr std::array kEndings = {"_scale", "_scale_inv", "_scale_2",    "_global_scale", "_packed",
                                 "_shape", "_g_idx",     "_zero_point", "_blocks",       "_scales",
                                 ".scale", ".qweight",   ".qzeros",     ".scales",       ".g_idx"};

constexpr std::array kActivationEndings = {
    // Of the input or the output of a linear map.
    "input_scale", "input_global_scale", "input_zero_point", "activation_scale", ".output_scale",
    // Of attention's queries, keys, values and probabilities.
    ".q_scale", ".k_scale", ".v_scale", ".kv_scale", ".prob_scale", ".q_zero_point",
    ".k_zero_point", ".v_zero_point", ".k_proj.k_bias", ".v_proj.v_bias"};

// The first that recognises a weight decides.
constexpr std::array kOpeners = {OpenUnscaled, OpenNvfp4, OpenMxfp4,         OpenFp8,
                                 OpenGptq,     OpenAwq,   OpenPackedIntegers};

std::unique_ptr<WeightCodec> OpenWeight(const StoredWeight& stored,
                                        const Quantization& quantization) {
  const Schemes schemes = SchemesOf(quantization);
  if (schemes.empty() && (stored.size() > 1 || !stored.contains(""))) {
    throw InputError("it is stored as ", Described(stored),
                     ", but neither config.json nor hf_quant_config.json states a quantisation");
  }
  for (const auto open : kOpeners) {
    if (std::unique_ptr<WeightCodec> codec = open(stored, schemes)) return codec;
  }
  throw InputError("it is stored as ", Described(stored), ", which is no format of ",
                   quantization.name, " that winnow knows; a tensor may be missing");
}

}  // namespace

std::string StoredName(const std::string& weight, const std::string& ending) {
  const bool replaces = ending.starts_with('.') && weight.ends_with(kWeight);
  return weight.substr(0, weight.size() - (replaces ? kWeight.size() : 0)) + ending;
}

StoredWeight CollectWeight(const std::string& name, const Quantization& quantization,
                           const std::function<const Tensor*(const std::string&)>& find) {
  StoredWeight stored;
  const auto take = [&](const std::string& ending) {
    if (const Tensor* tensor = find(StoredName(name, ending))) stored[ending] = *tensor;
  };
  take("");
  if (quantization.kind != Quantization::kDecodable) return stored;
  for (const char* ending : kEndings) take(ending);
  // AutoGPTQ gives a bias of zeros to a map that has none. It must follow the weight's shape.
  if (stored.contains(".g_idx")) take(".bias");
  return stored;
}

bool IsActivationScale(const std::string& name, const Quantization& quantization) {
  return !quantization.name.empty() &&
         std::ranges::any_of(kActivationEndings, [&](auto end) { return name.ends_with(end); });
}

// compressed-tensors stores a global scale as its reciprocal. A zero point has no wider value.
Tensor WiderActivationScale(const std::string& name, const Tensor& a, const Tensor& b) {
  if (name.ends_with("zero_point")) return a;
  return name.ends_with("global_scale") ? a.minimum(b) : a.maximum(b);
}

std::vector<int64_t> DecodedShape(const StoredWeight& stored, const Quantization& quantization) {
  return OpenWeight(stored, quantization)->DecodedShape();
}

Shapes StoredShapes(const StoredWeight& like, const Shape& decoded,
                    const Quantization& quantization) {
  return OpenWeight(like, quantization)->ShapesFor(decoded);
}

StoredWeight Resized(const StoredWeight& stored, const Shape& decoded,
                     const Quantization& quantization) {
  return OpenWeight(stored, quantization)->Resized(decoded);
}

StoredWeight SelectRows(const StoredWeight& stored, const Tensor& rows,
                        const Quantization& quantization) {
  return OpenWeight(stored, quantization)->SelectRows(rows);
}

Tensor DecodeWeight(const StoredWeight& stored, const Quantization& quantization,
                    at::Device device) {
  return OpenWeight(stored, quantization)->Decode(device);
}

StoredWeight EncodeWeight(const Tensor& weight, const StoredWeight& like,
                          const Quantization& quantization) {
  return EncodeJoined({weight}, {like}, quantization)[0];
}

std::vector<StoredWeight> EncodeJoined(const std::vector<Tensor>& weights,
                                       std::vector<StoredWeight> likes,
                                       const Quantization& quantization) {
  StoredWeight shared;
  for (const StoredWeight& like : likes)
    shared.merge(OpenWeight(like, quantization)->SharedScales(weights));
  for (size_t index = 0; index < likes.size(); ++index) {
    StoredWeight& like = likes[index];
    for (const auto& [ending, scale] : shared) {
      if (like.contains(ending)) like[ending] = scale.reshape(like[ending].sizes());
    }
    like = OpenWeight(like, quantization)->Encode(weights[index]);
  }
  return likes;
}

}  // namespace winnow
