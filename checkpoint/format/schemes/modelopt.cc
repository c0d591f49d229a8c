// Reads how NVIDIA's Model Optimizer (ModelOpt) describes a checkpoint.

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "checkpoint/format/schemes/methods.h"

namespace winnow {
namespace {

// Returns the "quant_algo" in upper case, or "" if no weight is quantised.
std::string ReadAlgorithm(const Json& json) {
  return absl::AsciiStrToUpper(Find<std::string>(json, "quant_algo").value_or(""));
}

// Returns nothing unless winnow can decode weights that this algorithm has quantised.
std::optional<Scheme> FindScheme(const std::string& algorithm, int64_t group_size) {
  if (algorithm == "FP8") return Fp8Scheme(0, 0);
  if (algorithm == "FP8_PER_CHANNEL_PER_TOKEN") return Fp8Scheme(1, 0);
  if ((algorithm == "NVFP4" || algorithm == "W4A16_NVFP4") && group_size == 16)
    return Nvfp4Scheme();
  return std::nullopt;
}

// For an estimate of the size. The names of algorithms with four bits have a 4, as in W4A8_AWQ.
Scheme GuessScheme(const std::string& algorithm) {
  return absl::StrContains(algorithm, '4') ? Scheme{.block_columns = 64} : Fp8Scheme(1, 0);
}

// Some writers give FP8, which has no groups, a size of 0.
int64_t GroupSizeOf(const Json& json) { return Find<int64_t>(json, "group_size").value_or(16); }

QuantizationMethod ReadFacts(const Json& json) {
  if (!json.is_object() || !json.contains("quant_algo"))
    throw InputError("'quant_algo' is missing");
  std::map<std::pair<std::string, int64_t>, std::vector<std::string>> modules;  // by their scheme
  std::vector<std::string> exempt =
      ReadModules(json, json.contains("exclude_modules") ? "exclude_modules" : "ignore");
  if (const std::string algorithm = ReadAlgorithm(json); algorithm == "MIXED_PRECISION") {
    const Json& layers = Member(json, "quantized_layers");
    if (!layers.is_object()) {
      throw InputError("MIXED_PRECISION needs 'quantized_layers', an object that gives each ",
                       "module's algorithm, not ", Excerpt(layers));
    }
    for (const auto& item : layers.items()) {
      AtPlace("quantized_layers: " + item.key(), [&] {
        modules[{ReadAlgorithm(item.value()), GroupSizeOf(item.value())}].push_back(item.key());
      });
    }
  } else {
    modules[{algorithm, GroupSizeOf(json)}] = {"*"};
    if (exempt.empty()) exempt = {"lm_head"};  // as ModelOpt's own recipes have it
  }

  QuantizationMethod method;
  std::vector<std::string> names;
  for (const auto& [key, targets] : modules) {
    const auto& [algorithm, group_size] = key;
    if (algorithm.empty()) continue;
    const std::optional<Scheme> known = FindScheme(algorithm, group_size);
    Scheme& scheme = method.schemes.emplace_back(known.value_or(GuessScheme(algorithm)));
    scheme.targets = targets;
    scheme.exempt = exempt;
    method.decodable &= known.has_value();
    names.push_back(algorithm);
  }
  method.name = NameWithFormats("modelopt", names);
  return method;
}

}  // namespace

bool IsModelOpt(const Json& json) {
  return json.contains("quant_algo") || Member(json, "quantization").contains("quant_algo");
}

QuantizationMethod ReadModelOpt(const Json& json) {
  const Json& nested = Member(json, "quantization");
  if (nested.is_null()) return ReadFacts(json);
  return AtPlace("quantization", [&] { return ReadFacts(nested); });
}

}  // namespace winnow
