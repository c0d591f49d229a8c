// Z.ai's families.

#include "checkpoint/family/config.h"
#include "checkpoint/family/rows/parts.h"

namespace winnow {
namespace {

// Says which layers have an indexer of their own, where the config gives a pattern or a frequency.
void FillIndexerTypes(Json& json) {
  constexpr const char* kPattern = "index_topk_pattern";
  if (!Given(json, "indexer_types") && Given(json, kPattern)) {
    json["indexer_types"] = json[kPattern].is_string()
                                ? SpelledOut(json, kPattern, {{'F', "full"}, {'S', "shared"}})
                                : Json(json[kPattern]);
  }
  const int64_t every = std::max(1, Find<int>(json, "index_topk_freq").value_or(1));
  const int64_t offset = Find<int>(json, "index_skip_topk_offset").value_or(2);
  FillLayers(json, "indexer_types", [&](int layer) {
    return std::max<int64_t>(0, layer - offset + 1) % every == 0 ? "full" : "shared";
  });
}

void RespellDsa(Json& json) {
  RequireValue(json, "rope_interleave", true);
  RequireValue(json, "indexer_rope_interleave", true);
  FillIndexerTypes(json);
  FillDenseFirst(json, Get<int>(json, "first_k_dense_replace"));
}

void RespellNext(Json& json) {
  RequireValue(json, "index_kpool_always_select_tail", true);
  RequireValue(json, "qk_rope_head_dim", 0);
  FillIndexerTypes(json);
  FillDenseFirst(json, 3);
  RenameEntries(json, "layer_types", "deepseek_sparse_attention", "full_attention");
  FillLayers(json, "layer_types",
             [](int layer) { return layer % 4 == 3 ? "full_attention" : "linear_attention"; });
  CopyDeltaKeys(json);
  if (!Given(json, "linear_attn_config")) return;
  const Json delta = json["linear_attn_config"];
  if (delta.contains("gate_lower_bound")) json["linear_lower_bound"] = delta["gate_lower_bound"];
  if (!Given(json, "linear_lower_bound") && Find<bool>(delta, "safe_gate").value_or(true))
    json["linear_lower_bound"] = -5;
}

AttentionFamily NextAttention() {
  AttentionFamily attention = IndexedLatentAttention("pooled");
  attention.other_mixer = {{"kimi-delta", "self_attn", "bounded"}, "linear_attention"};
  attention.rotary = false;
  attention.latent_norms_follow_config = true;
  return attention;
}

// The block for multi-token prediction has one stream.
std::vector<LayerStep> NextSteps(const Json& json, const ModelConfig& config, int layer) {
  std::vector<LayerStep> steps = UsualSteps(json, config, layer);
  if (Flag(json, "is_mtp")) return steps;
  steps[0].connection = {"hyper", "hc_attn"};
  steps[1].connection = {"hyper", "hc_ffn"};
  return steps;
}

const bool kGlmRows = RegisterFamilies({
    {.model_types = {"glm4_moe"},
     .defaults = R"({"num_key_value_heads": 8, "max_position_embeddings": 131072,
                       "rms_norm_eps": 1e-5, "partial_rotary_factor": 0.5, "n_shared_experts": 1,
                       "first_k_dense_replace": 1, "routed_scaling_factor": 1,
                       "norm_topk_prob": true})",
     .attention = {.qk_norm = QkNormSpan::kEachHead,
                   .qk_norm_key = "use_qk_norm",
                   .output_bias_key = "",
                   .partial_rotary = true},
     .moe = DeepSeekV3Moe(MoeLayers::kFirstKDenseReplace),
     .mtp = DeepSeekMtp()},

    {.model_types = {"glm4_moe_lite"},
     .defaults = R"({"max_position_embeddings": 202752, "rms_norm_eps": 1e-5, "q_lora_rank": 768,
                       "n_shared_experts": 1, "routed_scaling_factor": 1.8, "norm_topk_prob": true,
                       "rope_interleave": true})",
     .attention = LatentAttention(/*interleaved_rotary=*/false, "rope_interleave"),
     .moe = DeepSeekV3Moe(MoeLayers::kMlpLayerTypes),
     .mtp = DeepSeekMtp()},

    {.model_types = {"glm_moe_dsa"},
     .defaults = R"({"max_position_embeddings": 202752, "rms_norm_eps": 1e-5, "q_lora_rank": 2048,
                       "n_shared_experts": 1, "first_k_dense_replace": 3,
                       "routed_scaling_factor": 2.5, "norm_topk_prob": true,
                       "index_topk": 2048, "index_head_dim": 128, "index_n_heads": 32})",
     .respell = RespellDsa,
     .attention = IndexedLatentAttention("neighbours"),
     .moe = DeepSeekV3Moe(MoeLayers::kMlpLayerTypes),
     .mtp = DeepSeekMtp()},

    {.model_types = {"glm5_next", "glm5_next_text"},
     .defaults = R"({"max_position_embeddings": 1048576, "rms_norm_eps": 1e-5,
                       "q_lora_rank": 1536, "qk_rope_head_dim": 0, "n_shared_experts": 1,
                       "routed_scaling_factor": 2.5, "norm_topk_prob": true, "swiglu_limit": 10,
                       "index_topk": 2048, "index_head_dim": 128, "index_n_heads": 32,
                       "index_kpool": 16, "linear_head_dim": 128, "linear_num_heads": 64,
                       "linear_conv_kernel_dim": 4, "linear_lower_bound": -5,
                       "hc_mult": 4, "hc_sinkhorn_iters": 20, "hc_eps": 1e-6})",
     .respell = RespellNext,
     .steps = NextSteps,
     .ending = {.norm = "norm", .connection = {"mean"}},
     .streams_key = "hc_mult",
     .attention = NextAttention(),
     .moe = DeepSeekV3Moe(MoeLayers::kMlpLayerTypes),
     .limit_key = "swiglu_limit",
     .mtp = DeepSeekMtp(),
     .multimodal = true,
     .roots = {{"model.language_model"}, {}}},
});

}  // namespace
}  // namespace winnow
