#include "checkpoint/family/family.h"

#include <absl/strings/str_replace.h>

#include "checkpoint/family/config.h"
#include "checkpoint/family/config_values.h"

namespace winnow {
namespace {

std::vector<Family>& RegisteredFamilies() {
  static std::vector<Family> families;
  return families;
}

const BlockChoice& MixerOf(const Json& json, const ModelConfig& config, int layer) {
  const AttentionFamily& family = config.family->attention;
  const OtherMixer& other = family.other_mixer;
  if (other.block.name.empty()) return family.mixer;
  std::optional<bool> is_other = IsOfLayerType(json, layer, config.layers, other.layer_type);
  if (!is_other && other.interval == 0) throw InputError("'layer_types' is missing");
  if (!is_other) is_other = (layer + 1) % Count(json, other.interval_key, other.interval) != 0;
  return *is_other ? other.block : family.mixer;
}

}  // namespace

std::string MoeLayout::InLayer(const std::string& name, int expert) const {
  return (block.empty() ? "" : block + ".") +
         absl::StrReplaceAll(name, {{"{e}", std::to_string(expert)}});
}

std::vector<LayerStep> UsualSteps(const Json& json, const ModelConfig& config, int layer) {
  return {{MixerOf(json, config, layer), "input_layernorm"},
          {{config.IsMoe(layer) ? "moe" : "dense"}, "post_attention_layernorm"}};
}

bool RegisterFamilies(std::vector<Family> rows) {
  std::vector<Family>& families = RegisteredFamilies();
  for (Family& row : rows) {
    const auto place =
        std::ranges::upper_bound(families, row.model_types, {}, &Family::model_types);
    families.insert(place, std::move(row));
  }
  return true;
}

const std::vector<Family>& Families() { return RegisteredFamilies(); }

}  // namespace winnow
