// Gemma 4. Its layers of full attention have larger heads than those with a window, and other
// rotary positions.

#include <cmath>

#include <absl/strings/numbers.h>

#include "checkpoint/family/config.h"
#include "checkpoint/family/rows/parts.h"

namespace winnow {
namespace {

constexpr const char* kWindowed = "sliding_attention";
constexpr const char* kFull = "full_attention";

// Returns the keys of one layer's heads that differ from the config's. The releases state them for
// all layers of full attention, and transformers saves them by the layer's number.
Json OwnHeads(const Json& json, int layer, bool full) {
  Json own = Json::object();
  if (!Given(json, "per_layer_config")) {
    if (full) own["head_dim"] = Count(json, "global_head_dim");
    if (full && Flag(json, "attention_k_eq_v") && Given(json, "num_global_key_value_heads"))
      own["num_key_value_heads"] = Count(json, "num_global_key_value_heads");
    return own;
  }
  for (const auto& [number, keys] : json["per_layer_config"].items()) {
    int listed = 0;
    if (!absl::SimpleAtoi(number, &listed) || !keys.is_object())
      throw InputError("per_layer_config: '", number,
                       "' must be a layer's number, with an object of keys");
    if (listed == layer) own = keys;
  }
  for (const auto& [key, value] : own.items()) {
    if (key != "head_dim" && key != "num_key_value_heads")
      throw InputError("per_layer_config: '", key, "' is not supported");
  }
  return own;
}

void RespellGemma(Json& json) {
  // The first two are of the small dense models.
  RequireValue(json, "hidden_size_per_layer_input", 0);
  RequireValue(json, "num_kv_shared_layers", 0);
  RequireValue(json, "use_bidirectional_attention", "vision");
  if (!Flag(json, "enable_moe_block")) json["num_experts"] = 0;
  json.update({{"embedding_multiplier", std::sqrt(Count(json, "hidden_size"))},
               {"attention_multiplier", 1},
               {"residual_multiplier", 1},
               {"logits_scaling", 1}});

  const int layers = LayerCount(json);
  FillLayers(json, "layer_types", [](int layer) { return layer % 6 == 5 ? kFull : kWindowed; });
  if (!ListMember(json, "layer_types").empty())
    json["layer_types"].back() = kFull;  // as transformers does
  Json each;
  for (int layer = 0; layer < layers; ++layer) {
    const std::string type = LayerEntry(json, "layer_types", layer, layers, {kWindowed, kFull});
    Json own = OwnHeads(json, layer, type == kFull);
    own["rope_parameters"] =
        AtPlace("rope_parameters", [&] { return Member(json["rope_parameters"], type); });
    if (!Given(own, "rope_parameters"))
      throw InputError("rope_parameters: '", type, "' is missing");
    if (type == kWindowed) own["attention_k_eq_v"] = false;
    each[std::to_string(layer)] = own;
  }
  json["per_layer_config"] = each;
  json.erase("rope_parameters");
}

std::vector<LayerStep> GemmaSteps(const Json& /*json*/, const ModelConfig& config, int /*layer*/) {
  return {{.block = config.family->attention.mixer,
           .norm = "input_layernorm",
           .output_norm = "post_attention_layernorm"},
          {{"gemma-feed-forward"}}};
}

const bool kGemmaRows = RegisterFamilies({
    {.model_types = {"gemma4", "gemma4_text"},
     .defaults = R"({"num_key_value_heads": 4, "max_position_embeddings": 131072, "head_dim": 256,
                       "global_head_dim": 512, "sliding_window": 512, "tie_word_embeddings": true,
                       "hidden_size_per_layer_input": 256,
                       "rope_parameters": {
                         "sliding_attention": {"rope_theta": 1e4},
                         "full_attention": {"rope_type": "proportional", "rope_theta": 1e6,
                                            "partial_rotary_factor": 0.25}}})",
     .respell = RespellGemma,
     .per_layer = true,
     .steps = GemmaSteps,
     .attention = {.reach = Reach::kWindows,
                   .qk_norm = QkNormSpan::kEachHead,
                   .window_key = "sliding_window",
                   .partial_rotary = true,
                   .value_norm = true,
                   .keys_as_values_key = "attention_k_eq_v"},
     .moe = {.layouts = {{.tensors = Fused(),
                          .router = "router.proj.weight",
                          .slot_scales = "router.per_expert_scale"},
                         {.tensors = PerExpert(),
                          .router = "router.proj.weight",
                          .slot_scales = "router.per_expert_scale"}},
             .count_keys = {"num_experts"},
             .top_k_key = "top_k_experts",
             .own_norms = true},
     .activation = Activation::kGelu,
     .activation_key = "hidden_activation",
     .logit_cap_key = "final_logit_softcapping",
     .multipliers = true,
     .multimodal = true,
     .roots = {{"model.language_model"}, {}}},
});

}  // namespace
}  // namespace winnow
