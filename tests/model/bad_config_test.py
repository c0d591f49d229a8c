"""Settings of the families that winnow would not honour, or that cannot be right."""

import json

import pytest
from support.cli import refused
from support.quantized import config_of


@pytest.mark.parametrize(
    ("name", "changes", "phrase"),
    [
        ("glm-dsa", {"indexer_types": ["shared"] * 4}, "layer 0 is 'shared'"),
        ("glm-dsa", {"indexer_types": None, "index_topk_pattern": "FSXS"}, "at place 3"),
        ("deepseek-v3.2", {"index_head_dim": 4}, "index_head_dim 4 is below"),
        ("kimi-k2.5", {"model_type": "llama"}, 'model_type: "llama" is not supported'),
        ("gemma4", {"num_kv_shared_layers": 2}, "num_kv_shared_layers: 2 is not supported"),
        ("gemma4", {"per_layer_config": {"1": {"rms_norm_eps": 1}}}, "'rms_norm_eps' is not"),
        ("gemma4", {"hidden_activation": "silu"}, "only 'gelu_pytorch_tanh' is"),
        ("deepseek-v4", {"layer_types": None, "compress_ratios": [0, 8, 4]}, "for layer 1"),
        ("deepseek-v4", {"o_groups": 5}, "o_groups 5 does not divide"),
        ("qwen4", {"indexer_budget": 13}, "indexer_budget 13 is not a multiple"),
        ("qwen4", {"ple_layer_ids": [4]}, "'ple_layer_ids' must be from 1 to 3"),
        ("glm5-next", {"index_kpool_always_select_tail": False}, "false is not supported"),
        ("nemotron", {"n_groups": 4}, "mamba_num_heads 6 is not a multiple of n_groups 4"),
        ("nemotron", {"layers_block_type": ["moe", "rwkv"]}, "'rwkv'"),
        ("granite-hybrid", {"time_step_limit": [1, 0]}, "'time_step_limit' must be"),
        ("lfm2", {"layer_types": None}, "'layer_types' is missing"),
    ],
)
def test_it_is_refused_by_name(random_model, name, changes, phrase, tmp_path):
    config = config_of(random_model(name))
    config.get("text_config", config).update(changes)
    (tmp_path / "config.json").write_text(json.dumps(config))
    message = refused("inspect", tmp_path)
    assert phrase in message and "config.json" in message
