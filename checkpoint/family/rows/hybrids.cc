// The families that mix attention with state-space blocks or convolutions, and Granite's without
// them.

#include "checkpoint/family/config.h"
#include "checkpoint/family/rows/parts.h"

namespace winnow {
namespace {

// The releases have the older names of these two types.
void RenameMixerTypes(Json& json) {
  RenameEntries(json, "layer_types", "mamba", "linear_attention");
  RenameEntries(json, "layer_types", "attention", "full_attention");
}

MoeFamily GraniteMoe(const SharedExpert& shared = {}) {
  return {.layouts = {{"block_sparse_moe",
                       {{"input_linear.weight", {&Expert::gate, &Expert::up}},
                        {"output_linear.weight", {&Expert::down}}},
                       "router.layer.weight"},
                      {"block_sparse_moe", Fused(), "router.weight"},
                      {"block_sparse_moe", PerExpert(), "router.layer.weight"}},
          .count_keys = {"num_local_experts"},
          .width_key = "intermediate_size",
          .shared = shared};
}

void RespellGranite(Json& json) {
  CopyKey(json, "layers_block_type", "layer_types");
  RenameMixerTypes(json);
  FillLayers(json, "layer_types", [](int /*layer*/) { return "linear_attention"; });
  if (json["mamba_d_head"] == "auto")
    json["mamba_d_head"] = int64_t{Count(json, "mamba_expand")} * Count(json, "hidden_size") /
                           Count(json, "mamba_n_heads");
}

// The list of types gives the number of layers too.
void RespellNemotron(Json& json) {
  RequireValue(json, "mamba_hidden_act", "silu");
  CopyKey(json, "mamba_n_groups", "n_groups");
  CopyKey(json, "mamba_d_conv", "conv_kernel");
  CopyKey(json, "mamba_dt_limit", "time_step_limit");
  CopyKey(json, "mamba_conv_bias", "use_conv_bias");
  CopyKey(json, "layers_block_type", "layer_types");
  if (!Given(json, "layer_types")) {
    json["layer_types"] =
        SpelledOut(json, "hybrid_override_pattern",
                   {{'M', "mamba"}, {'*', "attention"}, {'E', "moe"}, {'-', "mlp"}});
  }
  RenameMixerTypes(json);
  const std::string key = Given(json, "layers_block_type") ? "layers_block_type" : "layer_types";
  const auto layers = static_cast<int>(ListMember(json, key).size());
  json["num_hidden_layers"] = CheckCount(layers, "the length of " + key);
  json[key] = json["layer_types"];
  for (int layer = 0; layer < layers; ++layer)
    LayerEntry(json, key, layer, layers, {"linear_attention", "full_attention", "moe", "mlp"});
  json.erase("mlp_layer_types");
  FillLayers(json, "mlp_layer_types",
             [&](int layer) { return json["layer_types"][layer] == "moe" ? "sparse" : "dense"; });
}

// Each layer has one block.
std::vector<LayerStep> NemotronSteps(const Json& json, const ModelConfig& config, int layer) {
  const Json& type = json["layer_types"][layer];
  if (type == "linear_attention") return {{{"mamba", "mixer", "nemotron"}, "norm"}, {{"none"}}};
  if (type == "full_attention") return {{{"attention", "mixer"}, "norm"}, {{"none"}}};
  return {{{config.IsMoe(layer) ? "moe" : "dense", "mixer"}, "norm"}};
}

MoeFamily NemotronMoe() {
  MoeFamily moe = DeepSeekV3Moe(MoeLayers::kMlpLayerTypes);
  moe.layouts.clear();
  for (const std::string each : {"experts.{e}.", "experts."}) {
    const std::string ending = IsFused(each) ? "" : ".weight";
    moe.layouts.push_back({.block = "mixer",
                           .tensors = {{Concat(each, "up_proj", ending), {&Expert::up}},
                                       {Concat(each, "down_proj", ending), {&Expert::down}}},
                           .selection_bias = "gate.e_score_correction_bias"});
  }
  moe.shared = {"mixer.shared_experts", "moe_shared_expert_intermediate_size"};
  moe.latent_key = "moe_latent_size";
  return moe;
}

void RespellLfm2(Json& json) {
  CopyKey(json, "tie_embedding", "tie_word_embeddings");
  FillDenseFirst(json, Get<int>(json, "num_dense_layers"));
}

std::vector<LayerStep> Lfm2Steps(const Json& json, const ModelConfig& config, int layer) {
  std::vector<LayerStep> steps = UsualSteps(json, config, layer);
  steps[0].norm = "operator_norm";
  steps[1].norm = "ffn_norm";
  return steps;
}

const bool kHybridsRows = RegisterFamilies({
    {.model_types = {"granitemoe"},
     .defaults = R"({"max_position_embeddings": 2048, "num_experts_per_tok": 2,
                       "embedding_multiplier": 1, "attention_multiplier": 1,
                       "residual_multiplier": 1, "logits_scaling": 1})",
     .moe = GraniteMoe(),
     .multipliers = true},

    {.model_types = {"granitemoehybrid"},
     .defaults = R"({"max_position_embeddings": 2048, "num_experts_per_tok": 2,
                       "embedding_multiplier": 1, "attention_multiplier": 1,
                       "residual_multiplier": 1, "logits_scaling": 1,
                       "shared_intermediate_size": 1024, "mamba_n_heads": 128, "mamba_n_groups": 1,
                       "mamba_d_state": 256, "mamba_d_head": "auto", "mamba_d_conv": 4,
                       "mamba_expand": 2, "mamba_conv_bias": true})",
     .respell = RespellGranite,
     .attention = {.other_mixer = {{"mamba", "mamba", "granite"}, "linear_attention"},
                   .positions_key = "position_embedding_type"},
     .moe = GraniteMoe({"shared_mlp", "shared_intermediate_size"}),
     .network = {"input_linear", "input_linear", "output_linear"},
     .dense = "shared_mlp",
     .dense_width_key = "shared_intermediate_size",
     .multipliers = true},

    {.model_types = {"nemotron_h"},
     .defaults = R"({"num_key_value_heads": 8, "max_position_embeddings": 4096, "head_dim": 128,
                       "layer_norm_epsilon": 1e-5, "intermediate_size": 21504, "n_routed_experts": 8,
                       "num_experts_per_tok": 2, "moe_intermediate_size": 7688,
                       "moe_shared_expert_intermediate_size": 7688, "routed_scaling_factor": 1,
                       "norm_topk_prob": true, "mamba_num_heads": 128, "mamba_head_dim": 64,
                       "n_groups": 8, "ssm_state_size": 128, "conv_kernel": 4,
                       "use_conv_bias": true})",
     .respell = RespellNemotron,
     .steps = NemotronSteps,
     .ending = {.norm = "norm_f"},
     .attention = {.qkv_bias_key = "", .output_bias_key = "", .rotary = false},
     .moe = NemotronMoe(),
     .activation = Activation::kSquaredRelu,
     .activation_key = "mlp_hidden_act",
     .network = {.gate = ""},
     .dense = "mixer",
     .dense_bias_key = "mlp_bias",
     .epsilon_key = "layer_norm_epsilon",
     .mtp = {.config = R"({"layers_block_type": ["attention", "moe"]})",
             .root = "mtp.",
             .names = {{"layers.0.enorm.", "join.embedding_norm."},
                       {"layers.0.hnorm.", "join.hidden_norm."},
                       {"layers.0.eh_proj.", "join.both."},
                       {"layers.1.final_layernorm.", "norm_f."},
                       {"", ""}}},
     .roots = {{.decoder = "backbone", .embedding_name = "embeddings.weight"},
               {.embedding_name = "embeddings.weight"}},
     .saved_names = {{"embeddings.weight", "embedding.weight"}}},

    {.model_types = {"lfm2_moe"},
     .defaults = R"({"num_key_value_heads": 8, "max_position_embeddings": 128000,
                       "rope_theta": 1e6, "norm_eps": 1e-5, "tie_word_embeddings": true,
                       "conv_L_cache": 3, "num_dense_layers": 2, "num_experts_per_tok": 4,
                       "use_expert_bias": true, "routed_scaling_factor": 1,
                       "norm_topk_prob": true})",
     .respell = RespellLfm2,
     .steps = Lfm2Steps,
     .ending = {.norm = "embedding_norm"},
     .attention = {.other_mixer = {{"short-convolution", "conv"}, "conv"},
                   .qk_norm = QkNormSpan::kEachHead,
                   .qkv_bias_key = "",
                   .output_bias_key = "",
                   .output = "out_proj",
                   .query_norm = "q_layernorm",
                   .key_norm = "k_layernorm"},
     .moe =
         {.layouts =
              {{.block = "feed_forward",
                .tensors = PerExpert({"w1", "w3", "w2"}),
                .selection_bias = "expert_bias"},
               {.block = "feed_forward", .tensors = PerExpert(), .selection_bias = "expert_bias"},
               {.block = "feed_forward", .tensors = Fused(), .selection_bias = "expert_bias"}},
          .count_keys = {"num_experts"},
          .router = {.score = RouterScore::kSigmoid, .added_to_sum = 1e-6},
          .renormalize_key = "norm_topk_prob",
          .scale_key = "routed_scaling_factor",
          .layers = MoeLayers::kMlpLayerTypes,
          .selection_bias_key = "use_expert_bias"},
     .network = {"w1", "w3", "w2"},
     .dense = "feed_forward",
     .epsilon_key = "norm_eps"},
});

}  // namespace
}  // namespace winnow
