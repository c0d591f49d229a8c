// Qwen's families.

#include "checkpoint/family/config.h"
#include "checkpoint/family/rows/parts.h"

namespace winnow {
namespace {

MoeFamily QwenMoe(const std::string& renormalize_key, MoeLayers layers, bool shared) {
  return {.layouts = QwenLayouts(),
          .count_keys = {"num_experts", "num_local_experts"},
          .renormalize_key = renormalize_key,
          .layers = layers,
          .shared = shared ? SharedExpert{"mlp.shared_expert", "shared_expert_intermediate_size",
                                          "", "mlp.shared_expert_gate.weight"}
                           : SharedExpert()};
}

// The releases have their fused experts transposed, and transformers saves them the other way.
MoeFamily Qwen3VlMoe() {
  MoeFamily moe = QwenMoe("", MoeLayers::kDecoderSparseStep, /*shared=*/false);
  moe.layouts.insert(moe.layouts.begin(), {"mlp", Fused(/*transposed=*/true)});
  return moe;
}

AttentionFamily AttentionAmongDeltaNets(const std::string& form, const BlockChoice& indexer = {}) {
  return {.other_mixer = {{"delta-net", "linear_attn", form},
                          "linear_attention",
                          "full_attention_interval",
                          4},
          .indexer = indexer,
          .qk_norm = QkNormSpan::kEachHead,
          .partial_rotary = true,
          .gated = true};
}

MtpFamily QwenMtp() {
  return {.config = R"({"num_hidden_layers": 1, "layer_types": ["full_attention"],
                        "mlp_only_layers": [], "decoder_sparse_step": 1, "ple_layer_ids": []})",
          .root = "mtp.",
          .names = {{"pre_fc_norm_embedding.", "join.embedding_norm."},
                    {"pre_fc_norm_hidden.", "join.hidden_norm."},
                    {"fc.", "join.both."},
                    {"fc_embedding.", "join.embedding."},
                    {"fc_hidden.", "join.hidden."},
                    {"", ""}}};
}

// Of the families with one kind of layer, transformers heeds this key only in Qwen2.
void RefuseOtherLayerTypes(Json& json) {
  for (const Json& type : Member(json, "layer_types")) {
    if (type != "full_attention")
      throw InputError("layer_types: ", Excerpt(type), " is not supported in this family");
  }
}

void RespellQwen4(Json& json) {
  RenameEntries(json, "layer_types", "qwen_sparse_attention", "full_attention");
  if (Member(json, "output_gate_type") != "sigmoid") RequireValue(json, "output_gate_type", "silu");
  if (!Given(json, "ple_layer_ids")) json["ple_layer_ids"] = Json::array();
  for (const int layer : Get<std::vector<int>>(json, "ple_layer_ids"))
    CheckCount(layer, "ple_layer_ids", LayerCount(json));
}

// The connections have the norms.
std::vector<LayerStep> Qwen4Steps(const Json& json, const ModelConfig& config, int layer) {
  std::vector<LayerStep> steps = UsualSteps(json, config, layer);
  steps[0] = {steps[0].block, "", {"gated-residual", "attn_hyper_connection"}};
  steps[1] = {steps[1].block, "", {"gated-residual", "mlp_hyper_connection"}};
  if (steps[0].block.name == "delta-net" && Member(json, "output_gate_type") == "sigmoid")
    steps[0].block.form = "by-part-sigmoid";
  if (std::ranges::count(Get<std::vector<int>>(json, "ple_layer_ids"), layer + 1) > 0)
    steps.insert(steps.begin(), {{"ngram-embedding", "ple"}});
  return steps;
}

const bool kQwenRows = RegisterFamilies({
    {.model_types = {"qwen2_moe"},
     .defaults = R"({"num_key_value_heads": 16, "max_position_embeddings": 32768,
                       "num_experts_per_tok": 4, "moe_intermediate_size": 1408,
                       "shared_expert_intermediate_size": 5632, "intermediate_size": 5632,
                       "norm_topk_prob": false, "qkv_bias": true})",
     .respell = RefuseOtherLayerTypes,
     .attention = {.qkv_bias_key = "qkv_bias", .output_bias_key = ""},
     .moe = QwenMoe("norm_topk_prob", MoeLayers::kDecoderSparseStep, /*shared=*/true)},

    {.model_types = {"qwen3_moe"},
     .defaults = R"({"num_key_value_heads": 4, "max_position_embeddings": 32768,
                       "num_experts_per_tok": 8, "moe_intermediate_size": 768,
                       "intermediate_size": 6144, "norm_topk_prob": false})",
     .attention = {.qk_norm = QkNormSpan::kEachHead},
     .moe = QwenMoe("norm_topk_prob", MoeLayers::kDecoderSparseStep, /*shared=*/false)},

    {.model_types = {"qwen3_vl_moe", "qwen3_vl_moe_text"},
     .defaults = R"({"num_key_value_heads": 16, "max_position_embeddings": 128000,
                       "num_experts_per_tok": 4, "moe_intermediate_size": 1408,
                       "intermediate_size": 5632, "rope_theta": 5e5})",
     .attention = {.qk_norm = QkNormSpan::kEachHead},
     .moe = Qwen3VlMoe(),
     .multimodal = true,
     .roots = {{"model.language_model"}, {}}},

    {.model_types = {"qwen3_next"},
     .defaults = R"({"num_key_value_heads": 2, "max_position_embeddings": 32768, "head_dim": 256,
                       "partial_rotary_factor": 0.25, "norm_topk_prob": true})",
     .attention = AttentionAmongDeltaNets("by-head"),
     .moe = QwenMoe("norm_topk_prob", MoeLayers::kDecoderSparseStep, /*shared=*/true),
     .gains_from_one = true,
     .mtp = QwenMtp()},

    {.model_types = {"qwen3_5_moe", "qwen3_5_moe_text"},
     .defaults = R"({"num_key_value_heads": 2, "max_position_embeddings": 32768, "head_dim": 256,
                       "partial_rotary_factor": 0.25})",
     .attention = AttentionAmongDeltaNets("by-part"),
     .moe = QwenMoe("", MoeLayers::kAll, /*shared=*/true),
     .gains_from_one = true,
     .mtp = QwenMtp(),
     .multimodal = true,
     .roots = {{"model.language_model"}, {}}},

    {.model_types = {"qwen4_exp", "qwen4_exp_text"},
     .defaults = R"({"num_key_value_heads": 2, "max_position_embeddings": 32768, "head_dim": 256,
                       "norm_topk_prob": true, "hc_count": 4, "hc_lowrank": 320,
                       "ple_conv_kernel_size": 4, "ngram_size": 3, "heads_per_ngram": 8,
                       "ngram_vocab_size_base": 20000000, "split_ngram_parts": 512,
                       "make_ngram_vocab_size_divisible_by": 128})",
     .respell = RespellQwen4,
     .steps = Qwen4Steps,
     .ending = {.connection = {"gated-residual", "hyper_connection_mixer", "read"}},
     .streams_key = "hc_count",
     .attention = AttentionAmongDeltaNets("by-part", {"mean", "self_attn.indexer"}),
     .moe = QwenMoe("norm_topk_prob", MoeLayers::kAll, /*shared=*/true),
     .gains_from_one = true,
     .mtp = QwenMtp(),
     .multimodal = true,
     .roots = {{"model.language_model"}, {}}},
});

}  // namespace
}  // namespace winnow
