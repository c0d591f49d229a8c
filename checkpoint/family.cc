#include "checkpoint/family.h"

namespace winnow {
namespace {

using enum Matrix;

MoeLayout PerExpert(const std::string& router) {
  return {"per-expert",
          router,
          {{"experts.{e}.gate_proj.weight", {kGate}},
           {"experts.{e}.up_proj.weight", {kUp}},
           {"experts.{e}.down_proj.weight", {kDown}}}};
}

MoeLayout Fused(const std::string& router, const std::string& gate_up = "experts.gate_up_proj",
                const std::string& down = "experts.down_proj") {
  return {"fused", router, {{gate_up, {kGate, kUp}}, {down, {kDown}}}};
}

}  // namespace

std::string TensorNames::InLayer(int layer, const std::string& part) const {
  return layers + "." + std::to_string(layer) + "." + part;
}

const std::vector<Family>& Families() {
  static const std::vector<Family> kFamilies = {
      {.model_type = "qwen3_moe",
       .defaults = R"({"num_key_value_heads": 4, "max_position_embeddings": 32768,
                       "num_experts_per_tok": 8, "moe_intermediate_size": 768,
                       "intermediate_size": 6144, "norm_topk_prob": false})",
       .qk_norm = true,
       .moe = {.block = "mlp",
               .layouts = {PerExpert("gate.weight"), Fused("gate.weight")},
               .count_keys = {"num_experts", "num_local_experts"},
               .width_key = "moe_intermediate_size",
               .renormalize_key = "norm_topk_prob",
               .has_dense_layers = true}},
      {.model_type = "granitemoe",
       .defaults = R"({"max_position_embeddings": 2048, "num_experts_per_tok": 2,
                       "embedding_multiplier": 1, "attention_multiplier": 1,
                       "residual_multiplier": 1, "logits_scaling": 1})",
       .multipliers = true,
       .moe = {.block = "block_sparse_moe",
               .layouts = {Fused("router.layer.weight", "input_linear.weight",
                                 "output_linear.weight"),
                           Fused("router.weight")},
               .count_keys = {"num_local_experts"},
               .width_key = "intermediate_size"}},
      {.model_type = "llama", .defaults = R"({"max_position_embeddings": 2048})"},
  };
  return kFamilies;
}

}  // namespace winnow
