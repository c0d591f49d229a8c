// DeepSeek's families.

#include "checkpoint/family/config.h"
#include "checkpoint/family/rows/parts.h"

namespace winnow {
namespace {

void RespellV32(Json& json) {
  FillDenseFirst(json, Get<int>(json, "first_k_dense_replace"));
  json.erase("indexer_types");  // every layer has an indexer
}

constexpr const char* kSliding = "sliding_attention";
constexpr const char* kSparse = "compressed_sparse_attention";
constexpr const char* kHeavy = "heavily_compressed_attention";

// The releases give each layer's pool, where transformers has a type for each layer.
std::string V4LayerType(const Json& json, int layer) {
  const auto pools = Find<std::vector<int>>(json, "compress_ratios");
  if (!pools) return layer >= 2 && layer % 2 == 1 ? kSparse : kHeavy;
  const std::map<int, std::string> types = {{0, kSliding}, {4, kSparse}, {128, kHeavy}};
  if (layer >= std::ssize(*pools) || !types.contains((*pools)[layer]))
    throw InputError(
        "'compress_ratios' must have 0, 4 or 128 for each layer, and has not for layer ", layer);
  return types.at((*pools)[layer]);
}

// Returns {"main", "compress"}: the rotary positions of the layers that only have a window, and of
// the others. The releases give one scaling, which is for the latter.
Json V4Ropes(const Json& json) {
  const Json& given =
      Member(json, Member(json, "rope_scaling").empty() ? "rope_parameters" : "rope_scaling");
  if (given.contains("main") && given.contains("compress")) return given;
  Json compress = {{"attention_factor", 1}};
  if (given.is_object()) compress.update(given);
  compress["rope_theta"] = Member(json, "compress_rope_theta");
  return {{"main", Json::object()}, {"compress", compress}};
}

void RespellV4(Json& json) {
  RequireValue(json, "n_shared_experts", 1);
  RequireValue(json, "norm_topk_prob", true);
  RequireValue(json, "num_key_value_heads", 1);
  RequireValue(json, "per_layer_config", Json::object());
  FillLayers(json, "layer_types", [&](int layer) { return V4LayerType(json, layer); });
  FillLayers(json, "mlp_layer_types", [&](int layer) {
    return layer < Get<int>(json, "num_hash_layers") ? "hash_moe" : "moe";
  });
  for (const auto& [key, type] :
       {std::pair("compress_rate_csa", kSparse), std::pair("compress_rate_hca", kHeavy)}) {
    if (Given(json, key) && json["compress_rates"].is_object())
      json["compress_rates"][type] = Count(json, key);
  }
  if (!Given(json, "partial_rotary_factor")) {
    json["rotary_dim"] = Count(json, "qk_rope_head_dim", Count(json, "head_dim") / 8);
  }
  const Json ropes = V4Ropes(json);
  json.erase("rope_scaling");
  json["rope_parameters"] = ropes["main"];
  Json each;
  for (int layer = 0; layer < LayerCount(json); ++layer) {
    const std::string type =
        LayerEntry(json, "layer_types", layer, LayerCount(json), {kSliding, kSparse, kHeavy});
    each[std::to_string(layer)] = {
        {"rope_parameters", ropes[type == kSliding ? "main" : "compress"]}};
  }
  json["per_layer_config"] = each;
}

std::vector<LayerStep> V4Steps(const Json& json, const ModelConfig& config, int layer) {
  return {{{"compressed-attention", "attn", json["layer_types"][layer]},
           "attn_norm",
           {"hyper", "hc_attn"}},
          {{config.IsMoe(layer) ? "moe" : "dense"}, "ffn_norm", {"hyper", "hc_ffn"}}};
}

// The releases call the matrices w1, w3 and w2. llm-compressor saves wgate, up_proj and down_proj.
MoeLayout V4Layout(const NetworkNames& names) {
  return {.block = "ffn",
          .tensors = PerExpert(names),
          .selection_bias = "gate.bias",
          .table = "gate.tid2eid"};
}

const bool kDeepseekRows = RegisterFamilies({
    {.model_types = {"deepseek_v2"},
     .defaults = R"({"max_position_embeddings": 2048, "q_lora_rank": 1536, "n_shared_experts": 2,
                       "first_k_dense_replace": 0, "routed_scaling_factor": 1,
                       "topk_method": "greedy"})",
     .attention = LatentAttention(/*interleaved_rotary=*/true),
     .moe = {.layouts = QwenLayouts(),
             .count_keys = {"n_routed_experts", "num_experts"},
             .router = {.renormalize = false, .in_float32 = true},
             .scale_key = "routed_scaling_factor",
             .has_groups = true,
             .layers = MoeLayers::kFirstKDenseReplace,
             .shared = {"mlp.shared_experts", "moe_intermediate_size", "n_shared_experts"}},
     .dense_bias_key = "mlp_bias"},

    DeepSeekV3(),

    {.model_types = {"deepseek_v32"},
     .defaults = R"({"max_position_embeddings": 163840, "q_lora_rank": 1536,
                       "n_shared_experts": 1, "first_k_dense_replace": 3, "n_group": 8,
                       "topk_group": 4, "routed_scaling_factor": 2.5, "norm_topk_prob": true,
                       "index_topk": 2048, "index_head_dim": 128, "index_n_heads": 64})",
     .respell = RespellV32,
     .attention = IndexedLatentAttention("halves"),
     .moe = DeepSeekV3Moe(MoeLayers::kMlpLayerTypes),
     .mtp = DeepSeekMtp()},

    {.model_types = {"deepseek_v4"},
     .defaults = R"({"max_position_embeddings": 1048576, "num_key_value_heads": 1,
                       "head_dim": 512, "q_lora_rank": 1024, "o_groups": 8, "o_lora_rank": 1024,
                       "sliding_window": 128, "compress_rope_theta": 160000,
                       "compress_rates": {"compressed_sparse_attention": 4,
                                          "heavily_compressed_attention": 128},
                       "index_topk": 512, "index_head_dim": 128, "index_n_heads": 64,
                       "hc_mult": 4, "hc_sinkhorn_iters": 20, "hc_eps": 1e-6,
                       "num_experts_per_tok": 6, "routed_scaling_factor": 1.5,
                       "num_hash_layers": 3, "swiglu_limit": 10})",
     .respell = RespellV4,
     .per_layer = true,
     .steps = V4Steps,
     .ending = {.norm = "norm", .connection = {"hyper", "hc_head", "read"}},
     .streams_key = "hc_mult",
     .attention = {.partial_rotary = true},
     .moe = {.layouts = {V4Layout({"w1", "w3", "w2"}), V4Layout({.gate = "wgate"})},
             .count_keys = {"n_routed_experts", "num_local_experts"},
             .router = {.score = RouterScore::kRootOfSoftplus, .in_float32 = true},
             .scale_key = "routed_scaling_factor",
             .shared = {"ffn.shared_experts", "moe_intermediate_size"}},
     .limit_key = "swiglu_limit",
     .network = {"w1", "w3", "w2"},
     .mtp = {.config = R"({"num_hidden_layers": 1, "layer_types": ["sliding_attention"],
                           "mlp_layer_types": ["moe"]})",
             .root = "mtp.0.",
             .names = {{"enorm.", "join.embedding_norm."},
                       {"hnorm.", "join.hidden_norm."},
                       {"e_proj.", "join.embedding."},
                       {"h_proj.", "join.hidden."},
                       {"norm.", "norm."},
                       {"hc_head_", "hc_head_"},
                       {"emb.", "unused.emb."},
                       {"head.", "unused.head."},
                       {"", "layers.0."}},
             .blanks_first_token = true},
     .roots = {{"", "head", "embed.weight"}, {"model", "head", "embed.weight"}},
     .saved_names = {{"embed.weight", "embed_tokens.weight"},
                     {"hc_head_", "hc_head.hc_"},
                     {"attn.kv_norm", "attn.norm"}}},
});

}  // namespace
}  // namespace winnow
