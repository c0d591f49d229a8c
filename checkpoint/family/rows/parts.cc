#include "checkpoint/family/rows/parts.h"

namespace winnow {

std::vector<ExpertTensor> PerExpert(const NetworkNames& names) {
  const auto name = [](const std::string& part) { return "experts.{e}." + part + ".weight"; };
  return {{name(names.gate), {&Expert::gate}},
          {name(names.up), {&Expert::up}},
          {name(names.down), {&Expert::down}}};
}

std::vector<ExpertTensor> Fused(bool transposed) {
  return {{"experts.gate_up_proj", {&Expert::gate, &Expert::up}, false, transposed},
          {"experts.down_proj", {&Expert::down}, false, transposed}};
}

std::vector<MoeLayout> QwenLayouts(const std::string& selection_bias) {
  return {{.block = "mlp", .tensors = PerExpert(), .selection_bias = selection_bias},
          {.block = "mlp", .tensors = Fused(), .selection_bias = selection_bias}};
}

std::vector<MoeLayout> MixtralLayouts(const std::string& selection_bias) {
  return {{.block = "block_sparse_moe",
           .tensors = PerExpert({"w1", "w3", "w2"}),
           .selection_bias = selection_bias},
          {.block = "block_sparse_moe", .tensors = PerExpert(), .selection_bias = selection_bias},
          {.block = "mlp", .tensors = Fused(), .selection_bias = selection_bias}};
}

MoeFamily DeepSeekV3Moe(MoeLayers layers) {
  return {.layouts = QwenLayouts("gate.e_score_correction_bias"),
          .count_keys = {"n_routed_experts", "num_local_experts", "num_experts"},
          .router = {.score = RouterScore::kSigmoid, .group_top = 2, .in_float32 = true},
          .renormalize_key = "norm_topk_prob",
          .scale_key = "routed_scaling_factor",
          .has_groups = true,
          .layers = layers,
          .shared = {"mlp.shared_experts", "moe_intermediate_size", "n_shared_experts"}};
}

AttentionFamily LatentAttention(bool interleaved_rotary, const std::string& interleave_key) {
  return {.mixer = {"latent-attention", "self_attn"},
          .plain_dim_key = "qk_nope_head_dim",
          .rotary_dim_key = "qk_rope_head_dim",
          .interleaved_rotary = interleaved_rotary,
          .interleave_key = interleave_key};
}

AttentionFamily IndexedLatentAttention(const std::string& form) {
  AttentionFamily attention = LatentAttention(/*interleaved_rotary=*/true);
  attention.indexer = {"lightning", "self_attn.indexer", form};
  return attention;
}

MtpFamily DeepSeekMtp() {
  return {.config = R"({"num_hidden_layers": 1, "first_k_dense_replace": 0,
                        "mlp_layer_types": ["sparse"], "layer_types": ["full_attention"],
                        "indexer_types": ["full"], "hc_mult": 1, "is_mtp": true})",
          .names = {{"enorm.", "join.embedding_norm."},
                    {"hnorm.", "join.hidden_norm."},
                    {"eh_proj.", "join.both."},
                    {"shared_head.norm.", "norm."},
                    {"shared_head.", "unused.shared_head."},
                    {"embed_tokens.", "unused.embed_tokens."},
                    {"", "layers.0."}},
          .blanks_first_token = true};
}

Family DeepSeekV3() {
  return {
      .model_types = {"deepseek_v3", "kimi_k2"},
      .defaults = R"({"max_position_embeddings": 4096, "q_lora_rank": 1536, "n_shared_experts": 1,
                       "first_k_dense_replace": 3, "routed_scaling_factor": 2.5, "n_group": 8,
                       "topk_group": 4, "norm_topk_prob": true, "rope_interleave": true})",
      .attention = LatentAttention(/*interleaved_rotary=*/false, "rope_interleave"),
      .moe = DeepSeekV3Moe(MoeLayers::kFirstKDenseReplace),
      .mtp = DeepSeekMtp()};
}

void CopyKey(Json& json, const std::string& from, const std::string& to) {
  if (Given(json, from)) json[to] = Json(json[from]);
}

void RenameEntries(Json& json, const std::string& key, const std::string& from,
                   const std::string& to) {
  if (!Member(json, key).is_array()) return;
  for (Json& entry : json[key]) {
    if (entry == from) entry = to;
  }
}

void FillLayers(Json& json, const std::string& key, const std::function<std::string(int)>& entry) {
  if (Given(json, key)) return;
  Json list = Json::array();
  for (int layer = 0; layer < LayerCount(json); ++layer) list.push_back(entry(layer));
  json[key] = std::move(list);
}

void FillDenseFirst(Json& json, int dense) {
  FillLayers(json, "mlp_layer_types",
             [&](int layer) { return layer < dense ? "dense" : "sparse"; });
}

void CopyDeltaKeys(Json& json) {
  if (!Given(json, "linear_attn_config")) return;
  const Json given = json["linear_attn_config"];
  if (!given.is_object())
    throw InputError("linear_attn_config: expected an object, not ", Excerpt(given));
  for (const auto& [from, to] :
       {std::pair("head_dim", "linear_head_dim"), std::pair("num_heads", "linear_num_heads"),
        std::pair("short_conv_kernel_size", "linear_conv_kernel_dim")}) {
    if (Given(given, from)) json[to] = given[from];
  }
}

Json SpelledOut(const Json& json, const std::string& key,
                const std::map<char, std::string>& words) {
  Json list = Json::array();
  for (const char letter : Get<std::string>(json, key)) {
    if (!words.contains(letter))
      throw InputError("'", key, "' has an unknown letter at place ", list.size() + 1, ": ",
                       Excerpt(json[key]));
    list.push_back(words.at(letter));
  }
  return list;
}

void RequireValue(const Json& json, const std::string& key, const Json& only) {
  if (Given(json, key) && json[key] != only)
    throw InputError(key, ": ", Excerpt(json[key]), " is not supported; only ", Excerpt(only),
                     " is");
}

}  // namespace winnow
