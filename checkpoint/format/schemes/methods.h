// The readers of a "quantization_config", one for each "quant_method". Each throws an InputError
// for a malformed value, and returns a method that is not decodable for a variant that it does not
// know.
#pragma once

#include "checkpoint/format/schemes/scheme.h"

namespace winnow {

// The file in which ModelOpt describes a checkpoint.
inline constexpr const char* kModelOptFile = "hf_quant_config.json";

struct QuantizationMethod {
  std::string name;
  std::vector<Scheme> schemes;
  bool decodable = true;
};

// `fp4_experts` says that the routed experts are in MXFP4, as DeepSeek-V4's are.
QuantizationMethod ReadFp8(const Json& json, bool fp4_experts);
QuantizationMethod ReadMxfp4();
QuantizationMethod ReadAwq(const Json& json);
QuantizationMethod ReadGptq(const Json& json);
QuantizationMethod ReadCompressedTensors(const Json& json);
// Reads ModelOpt's own file, or the same facts in a "quantization_config".
QuantizationMethod ReadModelOpt(const Json& json);
// Returns whether a "quantization_config" has what ReadModelOpt() reads.
bool IsModelOpt(const Json& json);

// Returns a method of which only the name is known. Sizes assume that it has four bits.
QuantizationMethod Undecodable(const std::string& name);

// The schemes that several methods have.
Scheme Fp8Scheme(int64_t block_rows, int64_t block_columns);
Scheme Mxfp4Scheme();
Scheme Nvfp4Scheme();

// Returns the scheme of FP8 in blocks, whose two sides are under `key`. Without that key the whole
// matrix is one block.
Scheme ReadFp8Blocks(const Json& json, const std::string& key);
// Returns the "group_size", or 0 if a group is a whole row.
int64_t ReadGroupSize(const Json& json, int64_t otherwise);
// Returns the list of modules under `key`, which may be absent.
std::vector<std::string> ReadModules(const Json& json, const std::string& key);
// Returns a name such as "modelopt (FP8, NVFP4)", which has each of `formats` once.
std::string NameWithFormats(const std::string& method, std::vector<std::string> formats);

}  // namespace winnow
