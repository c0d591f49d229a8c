#include "checkpoint/family/tensor_roots.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "checkpoint/family/expected_weights.h"

namespace winnow {
namespace {

constexpr std::string_view kPrefix = "model.";

std::vector<std::string> AllSpellings(const std::string& name) {
  std::vector<std::string> names = OtherSpellings(name);
  names.insert(names.begin(), name);
  return names;
}

// The decoder is known by the first norm or other weight of its first layer.
TensorRoots FindDecoder(const ModelConfig& config, const Shards& shards) {
  const Family& family = *config.family;
  const std::string first = TrunkWeights(config, 0).at(0).name;
  for (TensorRoots roots : family.roots) {
    for (const std::string& decoder : AllSpellings(roots.decoder)) {
      roots.decoder = decoder;
      if (shards.Has(roots.InLayer(0, first))) return roots;
    }
  }
  const auto has_embedding = [&](const TensorRoots& roots) {
    return shards.Has(roots.embedding());
  };
  const auto found = std::ranges::find_if(family.roots, has_embedding);
  return found == family.roots.end() ? family.roots.back() : *found;
}

}  // namespace

std::vector<std::string> OtherSpellings(const std::string& name) {
  std::vector<std::string> names = {Concat(kPrefix, name)};
  if (name == "model") names.emplace_back();
  if (name.starts_with(kPrefix)) names.push_back(name.substr(kPrefix.size()));
  return names;
}

std::string SavedName(const std::string& name, const Family& family, const Shards& shards) {
  if (shards.Has(name)) return name;
  for (const auto& [released, saved] : family.saved_names) {
    std::string other = absl::StrReplaceAll(name, {{released, saved}});
    if (other != name && shards.Has(other)) return other;
  }
  return name;
}

TensorRoots FindRoots(const ModelConfig& config, const Shards& shards) {
  TensorRoots roots = FindDecoder(config, shards);
  roots.embedding_name =
      SavedName(roots.embedding(), *config.family, shards).substr(roots.InDecoder("").size());
  for (const std::string& head : AllSpellings(roots.head)) {
    if (!shards.Has(head + ".weight")) continue;
    roots.head = head;
    break;
  }
  return roots;
}

std::string WhyMissing(const std::string& name, const Shards& shards) {
  for (const auto& [other, file] : shards.locations()) {
    if (other.find(".lora_A.") == other.npos) continue;
    return absl::StrCat("; they hold a LoRA adapter's ", other,
                        ", so save the model again after PEFT's merge_and_unload()");
  }
  for (const auto& [other, file] : shards.locations()) {
    if (other.ends_with("." + name) || name == Concat(kPrefix, other))
      return absl::StrCat("; they have ", other, ", with another prefix");
  }
  return "";
}

}  // namespace winnow
