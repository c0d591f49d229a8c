"""What a recipe is, and those of the families whose layers are a mixer and a feed-forward block."""

from typing import NamedTuple

import torch


class Recipe(NamedTuple):
    text: dict  # the decoder's config, over DECODER
    dtype: torch.dtype
    saving: dict = {}  # arguments of save_pretrained
    draws: dict = {}  # a part of a tensor's name: its mean and deviation, where not the usual
    wrapper: dict = {}  # the multimodal config that holds the decoder's as its text_config
    float32: tuple = ()  # parts of the names that stay in float32, as a selection bias does


VOCABULARY = 211
ROPE = {"rope_type": "default", "rope_theta": 5000.0}
YARN = ROPE | {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 24}
DECODER = {
    "vocab_size": VOCABULARY,
    "hidden_size": 36,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 96,
    "rms_norm_eps": 1e-3,  # large, so that a norm with the wrong epsilon shows
    "rope_parameters": ROPE,
    "eos_token_id": 2,
}
QWEN = {
    "model_type": "qwen3_moe",
    "num_experts": 12,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 18,  # half the hidden size, so a fused tensor is square
    "intermediate_size": 21,
    "head_dim": 10,
}
GRANITE = {
    "model_type": "granitemoe",
    "num_local_experts": 12,
    "num_experts_per_tok": 3,
    "intermediate_size": 13,
    "embedding_multiplier": 3.0,
    "attention_multiplier": 0.3,
    "residual_multiplier": 0.6,
    "logits_scaling": 1.5,
}
MIXTRAL = {
    "model_type": "mixtral",
    "num_local_experts": 12,
    "intermediate_size": 18,
    "sliding_window": 11,
}
OLMOE = {
    "model_type": "olmoe",
    "num_experts": 12,
    "num_experts_per_tok": 3,
    "intermediate_size": 13,
    "attention_bias": True,
    "clip_qkv": 1.5,
    "pad_token_id": None,
}
QWEN2 = {key: value for key, value in QWEN.items() if key != "head_dim"} | {
    "model_type": "qwen2_moe",
    "shared_expert_intermediate_size": 25,
    "mlp_only_layers": [0],
}

GROUPED = {
    "n_routed_experts": 12,
    "n_group": 3,
    "topk_group": 2,
    "num_experts_per_tok": 3,
    "routed_scaling_factor": 1.7,
    "n_shared_experts": 2,
    "moe_intermediate_size": 13,
    "intermediate_size": 21,
    "attention_bias": True,
}
LATENT = {
    "num_key_value_heads": 6,
    "q_lora_rank": 17,
    "kv_lora_rank": 14,
    "qk_nope_head_dim": 5,
    "qk_rope_head_dim": 8,
    "v_head_dim": 7,
}
DEEPSEEK_V2 = {
    **GROUPED,
    **LATENT,
    "model_type": "deepseek_v2",
    "topk_method": "group_limited_greedy",
    "first_k_dense_replace": 1,
    "q_lora_rank": None,
    "qk_nope_head_dim": 6,  # transformers fails on an odd one in this family
    "mlp_bias": True,
    "rope_parameters": YARN | {"mscale": 0.707, "mscale_all_dim": 0.707},
}
DEEPSEEK_V3 = {
    **GROUPED,
    **LATENT,
    "model_type": "deepseek_v3",
    "first_k_dense_replace": 1,
    "moe_intermediate_size": 18,
    "rope_interleave": True,
    "rope_parameters": YARN | {"mscale": 1.0, "mscale_all_dim": 0.6},
}
GLM4 = GROUPED | {
    "model_type": "glm4_moe",
    "n_group": 2,
    "topk_group": 1,
    "num_experts_per_tok": 2,
    "first_k_dense_replace": 1,
    "head_dim": 12,
    "use_qk_norm": True,
    "rope_parameters": ROPE | {"partial_rotary_factor": 0.5},
}
GLM4_LITE = {
    **GROUPED,
    **LATENT,
    "model_type": "glm4_moe_lite",
    "mlp_layer_types": ["sparse", "dense", "sparse"],
    "norm_topk_prob": False,
    "n_shared_experts": 1,
    "v_head_dim": 15,
    "rope_interleave": False,
}
GPT_OSS = {
    "model_type": "gpt_oss",
    "num_local_experts": 12,
    "num_experts_per_tok": 3,
    "intermediate_size": 18,
    "head_dim": 10,
    "sliding_window": 7,
    "rope_parameters": YARN | {"truncate": False},
}
DELTA = {
    "num_experts": 12,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 18,
    "shared_expert_intermediate_size": 25,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 7,
    "linear_value_head_dim": 5,
    "head_dim": 24,
    "attention_bias": True,
    "max_position_embeddings": 150,  # transformers runs the delta rule in chunks of 64
    "rope_parameters": ROPE | {"partial_rotary_factor": 0.25},
}
QWEN3_NEXT = DELTA | {
    "model_type": "qwen3_next",
    "intermediate_size": 21,
    "mlp_only_layers": [1],
    "norm_topk_prob": False,
}
MROPE = {"partial_rotary_factor": 0.5, "mrope_section": [2, 2, 2], "mrope_interleaved": True}
QWEN3_5 = DELTA | {"model_type": "qwen3_5_moe_text", "rope_parameters": ROPE | MROPE}
QWEN_VISION = {
    "depth": 1,
    "hidden_size": 8,
    "intermediate_size": 11,
    "num_heads": 2,
    "patch_size": 2,
    "out_hidden_size": 36,
    "num_position_embeddings": 4,
}
QWEN3_5_WRAPPER = {"model_type": "qwen3_5_moe", "vision_config": QWEN_VISION}
MINIMAX = {
    "model_type": "minimax_m2",
    "num_local_experts": 12,
    "num_experts_per_tok": 3,
    "intermediate_size": 13,
    "head_dim": 12,
    "bos_token_id": 1,
    "rope_parameters": ROPE | {"partial_rotary_factor": 0.5},
}
ERNIE = {
    "model_type": "ernie4_5_moe",
    "num_hidden_layers": 6,
    "moe_layer_start_index": 1,
    "moe_layer_end_index": 4,
    "moe_layer_interval": 2,
    "moe_num_experts": 12,
    "moe_k": 3,
    "moe_num_shared_experts": 2,
    "moe_intermediate_size": 13,
    "intermediate_size": 21,
    "use_bias": True,
}
LLAMA4 = {
    "model_type": "llama4_text",
    "num_hidden_layers": 4,
    "num_local_experts": 12,
    "num_experts_per_tok": 1,
    "interleave_moe_layer_step": 2,
    "intermediate_size": 18,
    "intermediate_size_mlp": 21,
    "head_dim": 10,
    "attention_bias": True,
    "attention_chunk_size": 7,
    "no_rope_layers": [1, 1, 0, 1],
    "floor_scale": 5,
    "attn_scale": 0.3,
}
LLAMA4_TEXT = LLAMA4 | {
    "num_experts_per_tok": 2,
    "intermediate_size": 13,
    "moe_layers": [0, 2, 3],
    "no_rope_layers": [1, 0, 1, 0],
    "use_qk_norm": False,
}
LLAMA4_WRAPPER = {
    "model_type": "llama4",
    "vision_config": {
        "num_hidden_layers": 1,
        "hidden_size": 8,
        "intermediate_size": 32,
        "num_attention_heads": 2,
        "image_size": 8,
        "patch_size": 2,
        "projector_input_dim": 11,
        "projector_output_dim": 11,
        "vision_output_dim": 11,
    },
}

SHARDED = {"max_shard_size": "40KB"}
FUSED = {"save_original_format": False}
DELTA_DRAWS = {
    "norm": (0, 0.2),  # these scale by 1 + w
    "linear_attn.norm": (1, 0.2),
    "A_log": (-3, 1.5),  # some heads remember for longer than a chunk
    "embed_tokens": (0, 1),  # or the delta rule's rounding errors would dominate the stream
}
# Wide enough to reach the clamps at 7, and narrow after them to keep the stream's scale.
GPT_OSS_DRAWS = {"gate_up_proj": (0, 0.8), "down_proj": (0, 0.03), "sinks": (1, 1)}

PLAIN_RECIPES = {
    "qwen-sharded": Recipe(
        QWEN | {"attention_bias": True, "mlp_only_layers": [1]}, torch.bfloat16, SHARDED
    ),
    "qwen-fused": Recipe(
        QWEN | {"norm_topk_prob": True, "decoder_sparse_step": 2, "num_hidden_layers": 4},
        torch.float16,
        FUSED,
    ),
    "granite": Recipe(GRANITE | {"tie_word_embeddings": True}, torch.float32),
    "granite-renamed": Recipe(GRANITE | {"attention_bias": True}, torch.bfloat16, FUSED),
    "mixtral": Recipe(MIXTRAL, torch.bfloat16),
    "olmoe": Recipe(OLMOE, torch.float32),
    "qwen2": Recipe(QWEN2, torch.bfloat16, SHARDED),
    "deepseek-v2": Recipe(DEEPSEEK_V2, torch.float32),
    "deepseek-v3": Recipe(DEEPSEEK_V3, torch.bfloat16, SHARDED),
    # Biased scores are negative, so masking the other groups with zeros would select them.
    "glm4": Recipe(GLM4, torch.bfloat16, draws={"e_score": (-1, 0.1)}),
    "glm4-lite": Recipe(GLM4_LITE, torch.float16),
    "gpt-oss": Recipe(GPT_OSS, torch.bfloat16, draws=GPT_OSS_DRAWS),
    "qwen3-next": Recipe(QWEN3_NEXT, torch.bfloat16, draws=DELTA_DRAWS),
    "qwen3.5": Recipe(QWEN3_5, torch.bfloat16, FUSED, DELTA_DRAWS, QWEN3_5_WRAPPER),
    "qwen3.5-text": Recipe(QWEN3_5, torch.float32, draws=DELTA_DRAWS),
    "minimax": Recipe(MINIMAX, torch.bfloat16),
    # The bias is added to a softmax, whose values are small.
    "ernie": Recipe(ERNIE, torch.bfloat16, draws={"e_score": (0, 0.04)}, float32=("mlp.gate.",)),
    "llama4": Recipe(LLAMA4, torch.bfloat16, wrapper=LLAMA4_WRAPPER),
    "llama4-text": Recipe(LLAMA4_TEXT, torch.float32),
}
