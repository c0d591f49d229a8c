"""A released config made small: the same keys and parts, with fewer and narrower layers."""

LAYERS = 8  # enough for each kind of layer that a released model has
CONTEXT = 300  # more than twice the 128 tokens that DeepSeek-V4 compresses into one
# Each key that a config has is lowered to this. Widths are whole groups of every 4-bit format.
LIMITS = {
    "vocab_size": 224,
    "hidden_size": 64,
    "max_position_embeddings": CONTEXT,
    "model_max_length": CONTEXT,
    "original_max_position_embeddings": 64,
    "head_dim": 32,
    "global_head_dim": 48,
    "rotary_dim": 16,
    "qk_head_dim": 24,
    "qk_nope_head_dim": 16,
    "qk_rope_head_dim": 8,
    "v_head_dim": 12,
    "q_lora_rank": 24,
    "kv_lora_rank": 16,
    "o_lora_rank": 8,
    "num_attention_heads": 8,
    "num_heads": 2,
    "sliding_window": 9,
    "attention_chunk_size": 11,
    "index_head_dim": 16,
    "index_topk": 12,
    "intermediate_size": 32,
    "intermediate_size_mlp": 48,
    "moe_intermediate_size": 32,
    "moe_latent_size": 32,
    "shared_expert_intermediate_size": 32,
    "moe_shared_expert_intermediate_size": 64,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "mamba_num_heads": 8,
    "mamba_head_dim": 8,
    "ssm_state_size": 8,
    "chunk_size": 32,
    "num_hidden_layers": LAYERS,
}
LIMITS |= dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts"], 32)
LIMITS |= dict.fromkeys(["num_experts_per_tok", "num_experts_per_token", "top_k_experts"], 4)
PER_LAYER = (
    "compress_ratios",
    "hybrid_override_pattern",
    "indexer_types",
    "layer_types",
    "layers_block_type",
    "mlp_layer_types",
    "no_rope_layers",
)
LAYER_NUMBERS = ("full_attn_layers", "kda_layers")  # counted from 1


def lowered(settings):
    result = {}
    for key, value in settings.items():
        if isinstance(value, dict) and key != "quantization_config":
            value = lowered(value)
        elif key in LIMITS and value:
            value = min(value, LIMITS[key])
        elif key in PER_LAYER and value:
            value = value[:LAYERS]
        elif key in LAYER_NUMBERS:
            value = [layer for layer in value if layer <= LAYERS]
        elif key == "moe_layers" and value:
            value = [layer for layer in value if layer < LAYERS]
        elif key == "mrope_section":
            value = [2, 1, 1]
        elif key in ("bos_token_id", "eos_token_id", "pad_token_id") and value:
            value = 2
        result[key] = value
    return result


def shrink(config):
    small = lowered(config)
    before, after = (c.get("text_config", c) for c in (config, small))
    if "num_key_value_heads" in before:
        sharing = before["num_attention_heads"] // before["num_key_value_heads"]
        after["num_key_value_heads"] = max(1, after["num_attention_heads"] // sharing)
    return small
