"""Tiny models of the families with sparse attention, several streams, or recurrent blocks.

An indexer has many heads, because a score is exactly 0 where none of them fires, and transformers
breaks such a tie as it happens to.
"""

import torch
from support.recipes.plain import (
    DELTA,
    DELTA_DRAWS,
    GRANITE,
    GROUPED,
    LATENT,
    MROPE,
    QWEN,
    QWEN_VISION,
    ROPE,
    YARN,
    Recipe,
)

INDEXER = {"index_n_heads": 24, "index_head_dim": 10, "index_topk": 12}
DEEPSEEK_V32 = {
    **GROUPED,
    **LATENT,
    **INDEXER,
    "model_type": "deepseek_v32",
    "first_k_dense_replace": 1,
    "rope_parameters": YARN | {"mscale": 1.0, "mscale_all_dim": 0.6},
}
GLM_DSA = {
    **GROUPED,
    **LATENT,
    **INDEXER,
    "model_type": "glm_moe_dsa",
    "num_hidden_layers": 4,
    "mlp_layer_types": ["dense", "sparse", "dense", "sparse"],
    "indexer_types": ["full", "shared", "full", "shared"],
}
KIMI_K25 = {**GROUPED, **LATENT, "model_type": "kimi_k2", "first_k_dense_replace": 1}
KIMI_K25_WRAPPER = {
    "model_type": "kimi_k25",
    "tie_word_embeddings": False,
    "projection_hidden_size": 8,
    "vision_config": {
        "num_hidden_layers": 1,
        "hidden_size": 8,
        "intermediate_size": 11,
        "num_attention_heads": 2,
        "patch_size": 2,
        "pos_emb_height": 2,
        "pos_emb_width": 2,
    },
}
GEMMA4 = {
    "model_type": "gemma4_text",
    "enable_moe_block": True,
    "num_experts": 12,
    "top_k_experts": 3,
    "moe_intermediate_size": 18,
    "intermediate_size": 21,
    "head_dim": 10,
    "global_head_dim": 16,
    "num_global_key_value_heads": 1,
    "attention_k_eq_v": True,
    "attention_bias": True,
    "layer_types": ["sliding_attention", "sliding_attention", "full_attention"],
    "sliding_window": 7,
    "final_logit_softcapping": 3.0,
    "hidden_size_per_layer_input": 0,
    "rope_parameters": {
        "sliding_attention": ROPE,
        "full_attention": {
            "rope_type": "proportional",
            "rope_theta": 300.0,
            "partial_rotary_factor": 0.5,
        },
    },
}
GEMMA4_WRAPPER = {
    "model_type": "gemma4",
    "vision_config": {
        "num_hidden_layers": 1,
        "hidden_size": 8,
        "intermediate_size": 11,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "head_dim": 4,
        "patch_size": 2,
        "position_embedding_size": 4,
    },
}
# The scores are not divided by the root of a head's size, so the gains have to be small.
GEMMA4_DRAWS = {"scale": (1, 0.2), "layer_scalar": (0.8, 0.1), "q_norm": (0.4, 0.1)}
DEEPSEEK_V4 = INDEXER | {
    "model_type": "deepseek_v4",
    "n_routed_experts": 12,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 13,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "qk_rope_head_dim": 4,
    "q_lora_rank": 17,
    "o_groups": 2,
    "o_lora_rank": 7,
    "index_topk": 3,
    "sliding_window": 7,
    "layer_types": [
        "sliding_attention",
        "compressed_sparse_attention",
        "heavily_compressed_attention",
    ],
    "compress_rates": {"compressed_sparse_attention": 3, "heavily_compressed_attention": 8},
    "compress_rope_theta": 700.0,
    "rope_parameters": YARN,
    "num_hash_layers": 1,
    "hc_mult": 3,
    "hc_sinkhorn_iters": 4,
    "hc_eps": 1e-3,
    "swiglu_limit": 1.5,
}
STREAM_DRAWS = {"_hc.": (0, 0.3), "hc_head": (0, 0.3), "scale": (1, 0.2), "embed_tokens": (0, 1)}
QWEN4 = DELTA | {
    "model_type": "qwen4_exp_text",
    "rope_parameters": ROPE | MROPE,
    "output_gate_type": "sigmoid",
    "hc_count": 3,
    "hc_lowrank": 7,
    "ple_layer_ids": [1, 3],
    "ple_embed_dim": 20,
    "heads_per_ngram": 2,
    "ngram_vocab_size_base": 50,
    "make_ngram_vocab_size_divisible_by": 8,
    "split_ngram_parts": 3,
    "indexer_n_heads": 24,
    "indexer_kv_heads": 1,
    "indexer_head_dim": 14,
    "indexer_budget": 12,
    "indexer_compress_ratio": 3,
    "max_position_embeddings": 96,
}
KIMI_DELTA = {"linear_attn_config": {"head_dim": 7, "num_heads": 3, "short_conv_kernel_size": 3}}
KIMI_LINEAR = {
    **LATENT,
    **KIMI_DELTA,
    "model_type": "kimi_linear",
    "num_experts": 12,
    "num_experts_per_token": 3,
    "num_expert_group": 3,
    "topk_group": 2,
    "num_shared_experts": 2,
    "moe_intermediate_size": 13,
    "intermediate_size": 21,
    "q_lora_rank": None,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "max_position_embeddings": 150,
    "pad_token_id": None,
    "bos_token_id": 1,
}
KIMI_DELTA_DRAWS = {"A_log": (-1, 2), "embed_tokens": (0, 1)}
GLM5_NEXT = {
    **GROUPED,
    **LATENT,
    **INDEXER,
    **KIMI_DELTA,
    "model_type": "glm5_next_text",
    "qk_rope_head_dim": 0,
    "layer_types": ["linear_attention", "deepseek_sparse_attention", "deepseek_sparse_attention"],
    "indexer_types": ["full", "full", "shared"],
    "mlp_layer_types": ["dense", "sparse", "sparse"],
    "index_kpool": 3,
    "hc_mult": 3,
    "swiglu_limit": 1.5,
    "pad_token_id": None,
}
GLM5_NEXT_WRAPPER = {
    "model_type": "glm5_next",
    "vision_config": {
        "depth": 1,
        "hidden_size": 8,
        "intermediate_size": 11,
        "num_heads": 2,
        "patch_size": 2,
        "out_hidden_size": 36,
        "projection_intermediate_size": 11,
    },
}
NEMOTRON = GROUPED | {
    "model_type": "nemotron_h",
    "num_hidden_layers": 5,
    "hybrid_override_pattern": "ME*-E",
    "moe_shared_expert_intermediate_size": 25,
    "head_dim": 10,
    "layer_norm_epsilon": 1e-3,
    "mamba_num_heads": 6,
    "mamba_head_dim": 5,
    "n_groups": 2,
    "ssm_state_size": 7,
    "chunk_size": 16,
    "use_bias": True,
    "mlp_bias": True,
    "time_step_min": 0.3,  # transformers bounds the steps by this in place of the next
    "time_step_limit": [0.3, float("inf")],
}
MAMBA_DRAWS = {"A_log": (-2, 1.5), "embed": (0, 1), "down_proj": (0, 0.1)}
QWEN3_VL = QWEN | {
    "model_type": "qwen3_vl_moe_text",
    "moe_intermediate_size": 13,
    "mlp_only_layers": [1],
    "rope_parameters": ROPE | {"mrope_section": [2, 2, 1], "mrope_interleaved": True},
}
QWEN3_VL_WRAPPER = {
    "model_type": "qwen3_vl_moe",
    "vision_config": QWEN_VISION | {"deepstack_visual_indexes": [0]},
}
GRANITE_HYBRID = GRANITE | {
    "model_type": "granitemoehybrid",
    "layer_types": ["mamba", "attention", "mamba"],
    "position_embedding_type": "nope",
    "shared_intermediate_size": 25,
    "mamba_n_heads": 6,
    "mamba_n_groups": 2,
    "mamba_d_state": 7,
    "mamba_chunk_size": 16,
    "time_step_limit": [0.5, 0.9],
}
LFM2 = {
    "model_type": "lfm2_moe",
    "layer_types": ["conv", "full_attention", "conv"],
    "num_dense_layers": 1,
    "num_experts": 12,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 13,
    "intermediate_size": 21,
    "routed_scaling_factor": 1.7,
    "conv_bias": True,
    "norm_eps": 1e-3,
}

INTRICATE_RECIPES = {
    "deepseek-v3.2": Recipe(DEEPSEEK_V32, torch.bfloat16),
    "glm-dsa": Recipe(GLM_DSA, torch.bfloat16),
    "kimi-k2.5": Recipe(KIMI_K25, torch.bfloat16, wrapper=KIMI_K25_WRAPPER),
    "gemma4": Recipe(GEMMA4, torch.bfloat16, draws=GEMMA4_DRAWS, wrapper=GEMMA4_WRAPPER),
    "deepseek-v4": Recipe(DEEPSEEK_V4, torch.bfloat16, draws=STREAM_DRAWS),
    "qwen4": Recipe(
        QWEN4,
        torch.bfloat16,
        draws=DELTA_DRAWS,
        wrapper={"model_type": "qwen4_exp", "vision_config": QWEN_VISION},
    ),
    "kimi-linear": Recipe(KIMI_LINEAR, torch.bfloat16, draws=KIMI_DELTA_DRAWS),
    "glm5-next": Recipe(
        GLM5_NEXT, torch.bfloat16, draws=STREAM_DRAWS | KIMI_DELTA_DRAWS, wrapper=GLM5_NEXT_WRAPPER
    ),
    "nemotron": Recipe(NEMOTRON, torch.bfloat16, draws=MAMBA_DRAWS),
    "nemotron-latent": Recipe(NEMOTRON | {"moe_latent_size": 14}, torch.float32, draws=MAMBA_DRAWS),
    "qwen3-vl": Recipe(QWEN3_VL, torch.bfloat16, wrapper=QWEN3_VL_WRAPPER),
    "granite-hybrid": Recipe(GRANITE_HYBRID, torch.bfloat16, draws=MAMBA_DRAWS),
    "lfm2": Recipe(LFM2, torch.bfloat16, draws={"expert_bias": (0, 0.1)}, float32=("expert_bias",)),
}
