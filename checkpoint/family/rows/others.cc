// The families whose layers are all of attention and a feed-forward block, and that have no
// relatives.

#include "checkpoint/family/config.h"
#include "checkpoint/family/rows/parts.h"

namespace winnow {
namespace {

std::vector<MoeLayout> GptOssLayouts() {
  const std::vector<ExpertTensor> released = {
      {.name = "experts.gate_up_proj",
       .holds = {&Expert::gate, &Expert::up},
       .interleaved = true,
       .transposed = true},
      {.name = "experts.down_proj", .holds = {&Expert::down}, .transposed = true},
      {.name = "experts.gate_up_proj_bias",
       .holds = {&Expert::gate_bias, &Expert::up_bias},
       .interleaved = true},
      {.name = "experts.down_proj_bias", .holds = {&Expert::down_bias}}};
  std::vector<ExpertTensor> each = PerExpert();
  each.insert(each.end(), {{"experts.{e}.gate_proj.bias", {&Expert::gate_bias}},
                           {"experts.{e}.up_proj.bias", {&Expert::up_bias}},
                           {"experts.{e}.down_proj.bias", {&Expert::down_bias}}});
  return {{"mlp", released, "router.weight", "router.bias"},
          {"mlp", each, "router.weight", "router.bias"}};
}

const bool kOthersRows = RegisterFamilies({
    {.model_types = {"mixtral"},
     .defaults = R"({"num_key_value_heads": 8, "max_position_embeddings": 131072,
                       "num_experts_per_tok": 2, "rms_norm_eps": 1e-5, "rope_theta": 1e6})",
     .attention = {.qkv_bias_key = "", .output_bias_key = "", .window_key = "sliding_window"},
     .moe = {.layouts = MixtralLayouts(),
             .count_keys = {"num_local_experts", "num_experts"},
             .width_key = "intermediate_size"}},

    {.model_types = {"minimax_m2"},
     .defaults = R"({"num_key_value_heads": 8, "max_position_embeddings": 196608,
                       "head_dim": 128, "num_experts_per_tok": 8, "rope_theta": 5e6})",
     .attention = {.qk_norm = QkNormSpan::kAllHeads,
                   .qkv_bias_key = "",
                   .output_bias_key = "",
                   .partial_rotary = true},
     .moe = {.layouts = MixtralLayouts("e_score_correction_bias"),
             .count_keys = {"num_local_experts", "num_experts"},
             .width_key = "intermediate_size",
             .router = {.score = RouterScore::kSigmoid, .in_float32 = true}},
     .mtp = DeepSeekMtp()},

    {.model_types = {"olmoe"},
     .defaults = R"({"max_position_embeddings": 4096, "num_experts_per_tok": 8,
                       "rms_norm_eps": 1e-5, "norm_topk_prob": false})",
     .attention = {.qk_norm = QkNormSpan::kAllHeads, .clip_key = "clip_qkv"},
     .moe = {.layouts = QwenLayouts(),
             .count_keys = {"num_experts", "num_local_experts"},
             .width_key = "intermediate_size",
             .renormalize_key = "norm_topk_prob"}},

    {.model_types = {"gpt_oss"},
     .defaults = R"({"num_key_value_heads": 8, "max_position_embeddings": 131072, "head_dim": 64,
                       "rms_norm_eps": 1e-5, "attention_bias": true, "sliding_window": 128,
                       "num_experts_per_tok": 4, "rope_theta": 150000, "swiglu_limit": 7,
                       "rope_parameters": {"rope_type": "yarn", "factor": 32, "truncate": false,
                                           "original_max_position_embeddings": 4096}})",
     .attention = {.reach = Reach::kWindows, .window_key = "sliding_window", .sinks = true},
     .moe = {.layouts = GptOssLayouts(),
             .count_keys = {"num_local_experts", "num_experts"},
             .width_key = "intermediate_size",
             .expert_biases = true},
     .activation = Activation::kClamped,
     .limit_key = "swiglu_limit"},

    {.model_types = {"ernie4_5_moe"},
     .defaults = R"({"num_key_value_heads": 4, "max_position_embeddings": 131072,
                       "rms_norm_eps": 1e-5, "rope_theta": 5e5, "tie_word_embeddings": true,
                       "moe_num_shared_experts": 2, "moe_norm_min": 1e-12})",
     .attention = {.qkv_bias_key = "use_bias",
                   .output_bias_key = "use_bias",
                   .interleaved_rotary = true},
     .moe = {.layouts = {{.block = "mlp",
                          .tensors = PerExpert(),
                          .selection_bias = "moe_statics.e_score_correction_bias",
                          .selection_bias_is_row = true},
                         {.block = "mlp",
                          .tensors = Fused(),
                          .selection_bias = "gate.moe_statics.e_score_correction_bias",
                          .selection_bias_is_row = true}},
             .count_keys = {"moe_num_experts", "num_experts"},
             .top_k_key = "moe_k",
             .router = {.in_float32 = true},
             .least_sum_key = "moe_norm_min",
             .layers = MoeLayers::kMoeLayerInterval,
             .shared = {"mlp.shared_experts", "moe_intermediate_size", "moe_num_shared_experts"}},
     .dense_bias_key = "use_bias",
     .head_bias_key = "use_bias"},

    {.model_types = {"llama4", "llama4_text"},
     .defaults = R"({"num_key_value_heads": 8, "max_position_embeddings": 131072,
                       "head_dim": 128, "rms_norm_eps": 1e-5, "rope_theta": 5e5,
                       "num_experts_per_tok": 1, "use_qk_norm": true, "attention_chunk_size": 8192,
                       "attn_temperature_tuning": true})",
     .attention = {.reach = Reach::kChunks,
                   .qk_norm = QkNormSpan::kEachHeadWithoutGain,
                   .qk_norm_key = "use_qk_norm",
                   .interleaved_rotary = true},
     .moe = {.layouts = {{"feed_forward", Fused(/*transposed=*/true), "router.weight"},
                         {"feed_forward", PerExpert(), "router.weight"}},
             .count_keys = {"num_local_experts"},
             .width_key = "intermediate_size",
             .router = {.renormalize = false, .score = RouterScore::kSigmoid, .gates_input = true},
             .layers = MoeLayers::kInterleaveMoeLayerStep,
             .shared = {"feed_forward.shared_expert", "intermediate_size"}},
     .dense = "feed_forward",
     .dense_width_key = "intermediate_size_mlp",
     .multimodal = true,
     .roots = {{"language_model.model", "language_model.lm_head"}, {}}},

    {.model_types = {"llama"},
     .defaults = R"({"max_position_embeddings": 2048})",
     .dense_bias_key = "mlp_bias"},
});

}  // namespace
}  // namespace winnow
