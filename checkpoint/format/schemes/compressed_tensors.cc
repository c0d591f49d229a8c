// Reads the config of compressed-tensors, the format that llm-compressor writes.

#include <absl/strings/str_cat.h>

#include "checkpoint/format/schemes/methods.h"

namespace winnow {
namespace {

// One of the "config_groups".
struct ConfigGroup {
  Scheme scheme;
  std::string name;  // of its numbers; empty if winnow cannot decode them
};

ConfigGroup ReadFp8Group(const Json& weights, const std::string& format) {
  const Json& strategy = Member(weights, "strategy");
  if (strategy == "block") return {ReadFp8Blocks(weights, "block_structure"), "FP8"};
  Scheme scheme = Fp8Scheme(strategy == "tensor" ? 0 : 1, ReadGroupSize(weights, 0));
  scheme.scale_bytes = format == "mxfp8-quantized" ? 1 : 2;
  return {scheme, format == "mxfp8-quantized" ? "MXFP8" : "FP8"};
}

ConfigGroup ReadGroup(const Json& weights, const std::string& format) {
  const int bits = Find<int>(weights, "num_bits").value_or(8);
  if (bits < 1 || bits > 32) throw InputError("'num_bits' must be from 1 to 32, not ", bits);
  const auto type = Find<std::string>(weights, "type").value_or("int");
  if (type == "float" && bits == 8) return ReadFp8Group(weights, format);
  const int64_t size = ReadGroupSize(weights, 0);
  if (format == "nvfp4-pack-quantized" && size == 16) return {Nvfp4Scheme(), "NVFP4"};
  if (format == "mxfp4-pack-quantized" && size == 32) return {Mxfp4Scheme(), "MXFP4"};
  const Json& order = Member(weights, "actorder");
  const Scheme scheme{.bits = bits,
                      .block_columns = size,
                      .has_zero_points = Member(weights, "symmetric") == false,
                      .has_group_index = order == "group" || order == "dynamic" || order == true};
  // Versions of the library disagree on how to pack a width that does not divide a word.
  const bool known = type == "int" && format == "pack-quantized" &&
                     (bits == 2 || bits == 4 || bits == 8) &&
                     (size > 0 || Member(weights, "strategy") == "channel");
  return {scheme, known ? absl::StrCat("int", bits) : ""};
}

}  // namespace

QuantizationMethod ReadCompressedTensors(const Json& json) {
  const auto format = Find<std::string>(json, "format").value_or("no format");
  const std::string by_format = NameWithFormats("compressed-tensors", {format});
  const Json& groups = Member(json, "config_groups");
  if (groups.empty() && Member(json, "kv_cache_scheme").is_null()) return Undecodable(by_format);
  QuantizationMethod method{.decodable = Member(json, "transform_config").empty()};
  std::vector<std::string> names;
  for (const auto& item : groups.items()) {
    AtPlace("config_groups: " + item.key(), [&] {
      const Json& weights = Member(item.value(), "weights");
      if (weights.is_null()) return;
      ConfigGroup group =
          ReadGroup(weights, Find<std::string>(item.value(), "format").value_or(format));
      group.scheme.exempt = ReadModules(json, "ignore");
      group.scheme.targets = ReadModules(item.value(), "targets");
      const bool for_all = std::ranges::count(group.scheme.targets, "Linear") > 0;
      if (for_all) group.scheme.targets = {"*"};
      // A group that names a module goes before one that names only its class.
      method.schemes.insert(for_all ? method.schemes.end() : method.schemes.begin(), group.scheme);
      method.decodable &= !group.name.empty();
      names.push_back(group.name);
    });
  }
  method.name = method.decodable ? NameWithFormats("compressed-tensors", names) : by_format;
  return method;
}

}  // namespace winnow
