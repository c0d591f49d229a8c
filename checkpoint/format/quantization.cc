#include "checkpoint/format/quantization.h"

#include <numeric>

#include <absl/strings/match.h>

#include "checkpoint/format/schemes/methods.h"
#include "checkpoint/format/shards.h"
#include "io/python_json.h"

namespace winnow {
namespace {

// More than the width of any expert. It keeps a common multiple of many sizes from overflowing.
constexpr int64_t kLargestMultiple = 1 << 30;

int64_t CommonMultiple(int64_t a, int64_t b) {
  return std::min(std::lcm(a, std::max<int64_t>(b, 1)), kLargestMultiple);
}

// Beside the decoded weight, decoding holds its codes, and may hold a scale for every element.
int DecodingBytes(const Scheme& scheme) {
  if (scheme.numbers == Scheme::kFp8) return 5;
  if (scheme.numbers == Scheme::kMxfp4) return 2;
  return scheme.has_group_index ? 9 : 7;
}

Quantization Summarized(QuantizationMethod method) {
  Quantization found{.name = method.name};
  if (!method.decodable) {
    found.kind = Quantization::kOpaque;
  } else if (!method.schemes.empty()) {
    found.kind = Quantization::kDecodable;
    int64_t required = 1;
    for (const Scheme& scheme : method.schemes) {
      required = CommonMultiple(required, scheme.RequiredMultiple());
      for (const int64_t side : {required, scheme.block_rows, scheme.block_columns})
        found.block_multiple = CommonMultiple(found.block_multiple, side);
      found.decodes_to_float32 |= scheme.numbers != Scheme::kMxfp4;
      found.decoding_bytes = std::max(found.decoding_bytes, DecodingBytes(scheme));
    }
    found.required_multiple = static_cast<int>(required);
  }
  found.schemes = std::make_shared<const std::vector<Scheme>>(std::move(method.schemes));
  return found;
}

// Returns nothing if the section is absent or is ModelOpt's alone.
std::optional<QuantizationMethod> ReadOwnMethod(const Json& config) {
  const Json& json = Member(config, "quantization_config");
  if (json.is_null()) return std::nullopt;
  const auto method = Find<std::string>(json, "quant_method").value_or("");
  if (method == "compressed-tensors") return ReadCompressedTensors(json);
  if (method == "fp8") return ReadFp8(json, Member(config, "expert_dtype") == "fp4");
  if (method == "mxfp4") return ReadMxfp4();
  if (method == "awq") return ReadAwq(json);
  if (method == "gptq") return ReadGptq(json);
  if (method.starts_with("modelopt") || (method.empty() && IsModelOpt(json))) return std::nullopt;
  return Undecodable(method.empty() ? "with no quant_method" : method);
}

// Serving engines prefer the config's section to the file too.
std::optional<QuantizationMethod> FindModelOpt(const Json& section, const Path& path) {
  if (!section.is_null() && IsModelOpt(section))
    return AtPlace(path.string() + ": quantization_config", [&] { return ReadModelOpt(section); });
  const Path file = path.parent_path() / kModelOptFile;
  if (!exists(file)) return std::nullopt;
  const Json json = ReadPythonJson(file);
  return AtPlace(file, [&] { return ReadModelOpt(json); });
}

bool IsFp8(at::ScalarType type) { return type == at::kFloat8_e4m3fn || type == at::kFloat8_e5m2; }

}  // namespace

Quantization ReadQuantization(const Json& config, const Path& path) {
  const Json& section = Member(config, "quantization_config");
  const std::optional<QuantizationMethod> own =
      AtPlace(path.string() + ": quantization_config", [&] { return ReadOwnMethod(config); });
  if (own && Member(section, "quant_method") != "fp8") return Summarized(*own);
  const std::optional<QuantizationMethod> modelopt = FindModelOpt(section, path);
  if (!own && !modelopt) {
    if (section.is_null()) return {};
    return Summarized(Undecodable("modelopt (with no quant_algo)"));
  }
  if (!own || !modelopt) return Summarized(own ? *own : *modelopt);
  // ModelOpt was given an FP8 model, and what it did not quantise again is still FP8.
  QuantizationMethod both = ReadFp8(section, /*fp4_experts=*/false);
  both.name += " + " + modelopt->name;
  both.decodable = modelopt->decodable;
  both.schemes.insert(both.schemes.begin(), modelopt->schemes.begin(), modelopt->schemes.end());
  return Summarized(both);
}

Quantization AsStored(Quantization stated, const Shards& shards) {
  for (const auto& [name, file] : shards.locations()) {
    if (stated.kind == Quantization::kNone && IsFp8(shards.Get(name).scalar_type())) {
      stated.kind = Quantization::kDecodable;
      stated.name = "unscaled fp8";
      stated.decoding_bytes = 2;
    }
    if ((name.starts_with("head.") || absl::StrContains(name, "lm_head.")) &&
        absl::StrContains(name, "scale")) {
      stated.has_quantized_head = true;
    }
  }
  return stated;
}

}  // namespace winnow
