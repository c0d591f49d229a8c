// Moonshot's families after Kimi K2, which is DeepSeek-V3's.

#include "checkpoint/family/config.h"
#include "checkpoint/family/rows/parts.h"

namespace winnow {
namespace {

void RespellK25(Json& json) {
  if (Member(json, "model_type") != "kimi_k2") RequireValue(json, "model_type", "deepseek_v3");
}

// transformers renames the vision tower's "blocks" to "layers", and undoes that in the decoder too.
Family KimiK25() {
  Family family = DeepSeekV3();
  family.model_types = {"kimi_k25"};
  family.respell = RespellK25;
  family.multimodal = true;
  family.roots = {{"language_model.model", "language_model.lm_head"},
                  {.decoder = "language_model.model",
                   .head = "language_model.lm_head",
                   .layers_name = "blocks"},
                  {"model.language_model"}};
  return family;
}

// The releases count their layers from 1 here.
std::string LinearLayerType(const Json& json, int layer) {
  const Json& given = Member(json, "linear_attn_config");
  if (given.is_null() || !Given(given, "kda_layers"))
    return layer > 0 && layer % 4 == 0 ? "full_attention" : "linear_attention";
  const bool is_linear =
      std::ranges::count(Get<std::vector<int>>(given, "kda_layers"), layer + 1) > 0;
  return is_linear ? "linear_attention" : "full_attention";
}

void RespellLinear(Json& json) {
  RequireValue(json, "moe_router_activation_func", "sigmoid");
  RequireValue(json, "mla_use_nope", true);
  CopyKey(json, "model_max_length", "max_position_embeddings");
  CopyKey(json, "num_expert_group", "n_group");
  CopyDeltaKeys(json);
  FillLayers(json, "layer_types", [&](int layer) { return LinearLayerType(json, layer); });
  FillDenseFirst(json, Get<int>(json, "first_k_dense_replace"));
}

AttentionFamily LinearAttention() {
  AttentionFamily attention = LatentAttention(/*interleaved_rotary=*/false);
  attention.other_mixer = {{"kimi-delta", "self_attn"}, "linear_attention"};
  attention.rotary = false;
  return attention;
}

MoeFamily LinearMoe() {
  MoeFamily moe = DeepSeekV3Moe(MoeLayers::kMlpLayerTypes);
  moe.layouts = MixtralLayouts("gate.e_score_correction_bias");
  std::erase_if(moe.layouts, std::mem_fn(&MoeLayout::fused));
  moe.count_keys = {"num_experts", "num_local_experts"};
  moe.top_k_key = "num_experts_per_token";
  moe.renormalize_key = "moe_renormalize";
  moe.shared = {"block_sparse_moe.shared_experts", "moe_intermediate_size", "num_shared_experts"};
  return moe;
}

const bool kKimiRows = RegisterFamilies({
    KimiK25(),

    {.model_types = {"kimi_linear"},
     .defaults = R"({"max_position_embeddings": 1048576, "rms_norm_eps": 1e-5,
                       "num_shared_experts": 1, "first_k_dense_replace": 1,
                       "routed_scaling_factor": 2.446, "moe_renormalize": true,
                       "linear_head_dim": 128, "linear_num_heads": 32,
                       "linear_conv_kernel_dim": 4})",
     .respell = RespellLinear,
     .attention = LinearAttention(),
     .moe = LinearMoe(),
     .mtp = DeepSeekMtp(),
     .saved_names = {{".mlp.", ".block_sparse_moe."}}},
});

}  // namespace
}  // namespace winnow
