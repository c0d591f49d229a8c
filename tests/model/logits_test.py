"""The decoder against transformers."""

import json
import re
import shutil

import pytest
import torch
from support.checkpoints import (
    build_random,
    load,
    our_logits,
    random_rows,
    save_random,
    tensors_of,
    their_logits,
)
from support.cli import edit_json, read_rows
from support.paths import ORACLE, POCKET
from support.quantized import config_of, save_twin
from support.recipes import RECIPES
from transformers import AutoModelForCausalLM

ROWS = random_rows([40, 5])


def assert_same_logits(folder, rows=ROWS, twin=None, **options):
    """With a twin, transformers reads that instead."""
    theirs = their_logits(load(twin or folder), rows)
    torch.testing.assert_close(our_logits(folder, rows, **options), theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kernels", ["tuned", "plain"])
def test_a_dense_model(random_model, kernels, device):
    rows = random_rows([17, 1, 96, 5, 5, 5, 33])
    assert_same_logits(random_model("llama"), rows, device=device, kernels=kernels)


@pytest.mark.parametrize("name", RECIPES)
def test_random_checkpoint_through_the_gpu_kernels_on_the_host(random_model, name):
    assert_same_logits(random_model(name), random_rows([17, 1, 5, 5]), device="emulated")


# The others have one layout, or a recipe for each.
TWO_LAYOUTS = ["mixtral", "olmoe", "qwen2", "deepseek-v2", "deepseek-v3", "glm4", "glm4-lite"]
TWO_LAYOUTS += ["qwen3-next", "qwen3.5", "qwen3.5-text", "minimax", "ernie"]
TWO_LAYOUTS += ["deepseek-v3.2", "nemotron", "granite-hybrid", "lfm2"]


@pytest.mark.parametrize("name", TWO_LAYOUTS)
def test_the_other_layout_on_disk(random_model, name, tmp_path):
    original = RECIPES[name].saving.get("save_original_format", True)
    build_random(name).save_pretrained(tmp_path, save_original_format=not original)
    assert set(tensors_of(tmp_path)) != set(tensors_of(random_model(name)))
    assert_same_logits(tmp_path)


@pytest.mark.parametrize("name", ["qwen3.5", "llama4"])
def test_the_text_model_that_transformers_takes_out_of_a_wrapper(random_model, name, tmp_path):
    AutoModelForCausalLM.from_pretrained(random_model(name)).save_pretrained(tmp_path)
    assert_same_logits(tmp_path, twin=random_model(name))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("deepseek-v2", {"topk_method": "greedy", "q_lora_rank": 17, "mlp_bias": False}),
        ("deepseek-v3", {"n_group": 1, "topk_group": 1, "q_lora_rank": None}),
        ("deepseek-v3", {"rope_interleave": False, "attention_bias": False}),
        ("glm4-lite", {"rope_interleave": True, "norm_topk_prob": True}),
        ("glm4", {"use_qk_norm": False}),
        ("qwen3-next", {"norm_topk_prob": True, "attention_bias": False}),
        ("ernie", {"use_bias": False, "moe_num_shared_experts": 0, "tie_word_embeddings": False}),
        ("gemma4", {"attention_k_eq_v": False, "enable_moe_block": False}),
        ("qwen4", {"output_gate_type": None, "ple_layer_ids": None}),
        (
            "glm5-next",
            {"linear_lower_bound": None, "linear_attn_config": None, "linear_num_heads": 2},
        ),
        ("granite-hybrid", {"position_embedding_type": "rope", "mamba_proj_bias": True}),
        ("lfm2", {"use_expert_bias": False, "conv_bias": False}),
    ],
)
def test_the_settings_that_a_recipe_does_not_have(name, changes, tmp_path):
    assert_same_logits(save_random(name, tmp_path, **changes))


def respell(source, folder, without, changes):
    """A copy whose decoder's config lacks some keys and has others."""
    path = shutil.copytree(source, folder) / "config.json"
    config = json.loads(path.read_text())
    text = config.get("text_config", config)
    for key in without:
        text.pop(key, None)
    text.update(changes)
    path.write_text(json.dumps(config))
    return folder


ROPE_KEYS = ["rope_parameters", "partial_rotary_factor"]
DEEPSEEK_YARN = {
    "type": "yarn",
    "factor": 40,
    "beta_fast": 32,
    "beta_slow": 1,
    "mscale": 1.0,
    "mscale_all_dim": 1.0,
    "original_max_position_embeddings": 16,
}
GPT_OSS_YARN = {
    "rope_type": "yarn",
    "factor": 32.0,
    "truncate": False,
    "original_max_position_embeddings": 16,
}
SCOUT_SCALING = {
    "rope_type": "llama3",
    "factor": 16.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 1.0,  # so the band between the two is empty, and its width a zero divisor
    "original_max_position_embeddings": 64,
}
# recipe: (the keys that its released config lacks, besides ROPE_KEYS; those that it has)
RELEASED = {
    "deepseek-v2": (["head_dim", "qk_head_dim"], {"rope_scaling": DEEPSEEK_YARN}),
    "deepseek-v3": (
        ["head_dim", "qk_head_dim", "rope_interleave"],
        {"rope_scaling": DEEPSEEK_YARN, "scoring_func": "sigmoid", "topk_method": "noaux_tc"},
    ),
    "glm4": ([], {"rope_scaling": None, "partial_rotary_factor": 1 / 3}),
    "gpt-oss": ([], {"rope_scaling": GPT_OSS_YARN, "swiglu_limit": 7.0, "experts_per_token": 3}),
    "qwen3-next": (
        ["layer_types"],
        {"full_attention_interval": 2, "partial_rotary_factor": 0.5, "use_sliding_window": False},
    ),
    "llama4": (
        ["layer_types", "moe_layers"],
        {"rope_scaling": SCOUT_SCALING, "no_rope_layers": []},
    ),
}


@pytest.mark.parametrize("name", RELEASED)
def test_the_spellings_of_released_configs(random_model, name, tmp_path):
    without, changes = RELEASED[name]
    changes = changes | {"rope_theta": 300}
    assert_same_logits(respell(random_model(name), tmp_path / "m", ROPE_KEYS + without, changes))


@pytest.mark.parametrize(
    ("name", "without", "changes"),
    [
        ("minimax", ROPE_KEYS, {"rotary_dim": 6, "rope_theta": 5000}),
        ("llama4", [], {"attn_temperature_tuning": 4}),
        ("deepseek-v3", [], {"model_type": "kimi_k2"}),
    ],
)
def test_released_spellings_that_transformers_ignores_or_refuses(
    random_model, name, without, changes, tmp_path
):
    folder = respell(random_model(name), tmp_path / "model", without, changes)
    assert_same_logits(folder, twin=random_model(name))


KDA_LAYERS = {"kda_layers": [1, 3], "full_attn_layers": [2]}
# recipe: (the keys that transformers saves and its releases lack; what those have instead)
LAYERS_AS_RELEASED = {
    "glm-dsa": (["indexer_types"], {"index_topk_freq": 2, "index_skip_topk_offset": 1}),
    "gemma4": (["per_layer_config"], {"global_head_dim": 16, "num_global_key_value_heads": 1}),
    "kimi-linear": (
        ["layer_types", "mlp_layer_types", "linear_head_dim", "linear_num_heads"],
        {"linear_attn_config": RECIPES["kimi-linear"].text["linear_attn_config"] | KDA_LAYERS},
    ),
    "nemotron": (["layers_block_type", "num_hidden_layers"], {"hybrid_override_pattern": "ME*-E"}),
    "granite-hybrid": ([], {"layer_types": ["mamba", "attention", "mamba"]}),
}


@pytest.mark.parametrize("name", LAYERS_AS_RELEASED)
def test_how_releases_describe_their_layers(random_model, name, tmp_path):
    folder = respell(random_model(name), tmp_path / "model", *LAYERS_AS_RELEASED[name])
    assert_same_logits(folder)


def test_the_config_of_a_released_deepseek_v4(tmp_path):
    rates = {"compressed_sparse_attention": 4, "heavily_compressed_attention": 128}
    saved = save_random(
        "deepseek-v4", tmp_path / "saved", compress_rates=rates, max_position_embeddings=300
    )
    without = [*ROPE_KEYS, "layer_types", "mlp_layer_types", "compress_rates"]
    changes = {"compress_ratios": [0, 4, 128, 0], "num_hash_layers": 1, "rope_theta": 300}
    changes["rope_scaling"] = {"type": "yarn", "factor": 16, "original_max_position_embeddings": 64}
    assert_same_logits(respell(saved, tmp_path / "model", without, changes), random_rows([270]))


# recipe: what transformers saves, and what the releases have in its place
RELEASED_NAMES = {
    "kimi-k2.5": {r"model\.blocks\.": "model.layers."},
    "kimi-linear": {r"layers\.0\.block_sparse_moe": "layers.0.mlp"},
    "deepseek-v4": {
        r"^model\.": "",
        "embed_tokens": "embed",
        r"hc_head\.hc_": "hc_head_",
        r"attn\.norm": "attn.kv_norm",
    },
    "nemotron": {r"embedding\.": "embeddings."},
    "qwen3-vl": {},  # its fused experts are transposed
}


@pytest.mark.parametrize("name", RELEASED_NAMES)
def test_the_tensors_as_they_are_released(random_model, name, tmp_path):
    source, tensors = random_model(name), {}
    for key, tensor in tensors_of(source).items():
        for saved, released in RELEASED_NAMES[name].items():
            key = re.sub(saved, released, key)
        tensors[key] = tensor.mT if name == "qwen3-vl" and ".experts." in key else tensor
    assert_same_logits(save_twin(tmp_path / "model", config_of(source), tensors))


def test_gpt_oss_is_clamped_at_its_swiglu_limit(random_model, tmp_path):
    """transformers 5.17 reads the key only for MXFP4, so its experts are told here."""
    folder = respell(random_model("gpt-oss"), tmp_path / "model", [], {"swiglu_limit": 2.5})
    model = load(folder)
    for layer in model.model.layers:
        layer.mlp.experts.limit = 2.5
    torch.testing.assert_close(
        our_logits(folder, ROWS), their_logits(model, ROWS), atol=1e-4, rtol=0
    )


def test_an_ngram_does_not_reach_over_the_end_of_a_text(random_model):
    assert_same_logits(random_model("qwen4"), [[5, 6, 2, 7, 8, 9, 2, 2, 10, 11]])


TRAINED = {"original_max_position_embeddings": 64}
YARN = {"rope_type": "yarn", "factor": 4.0} | TRAINED


@pytest.mark.parametrize(
    ("key", "scaling"),
    [
        ("rope_scaling", {"type": "linear", "factor": 2.5}),
        (
            "rope_scaling",
            {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
            | TRAINED,
        ),
        ("rope_scaling", {"type": "yarn", "factor": 4.0}),
        ("rope_parameters", YARN | {"rope_theta": 300.0, "truncate": False, "beta_fast": 8.0}),
        ("rope_parameters", YARN | {"mscale": 1.0, "mscale_all_dim": 0.707}),
        ("rope_parameters", YARN | {"attention_factor": 0.8, "beta_slow": 0.1}),
    ],
)
def test_rope_scaling_in_both_spellings(random_model, tmp_path, key, scaling):
    folder, rows = (
        shutil.copytree(random_model("qwen-fused"), tmp_path / "model"),
        random_rows([96]),
    )
    unscaled = their_logits(load(folder), rows)
    edit_json(
        folder / "config.json", **{"rope_parameters": None, "rope_theta": 5000.0, key: scaling}
    )
    theirs = their_logits(load(folder), rows)
    assert (theirs - unscaled).abs().max() > 0.01
    torch.testing.assert_close(our_logits(folder, rows), theirs, atol=1e-4, rtol=0)


def pocket_rows():
    rows = [row["input_ids"] for row in read_rows(ORACLE / "evaluation.jsonl")]
    return [rows[0] + rows[1], *(ids[: 256 - 30 * i] for i, ids in enumerate(rows[2:10]))]


def test_pocket_moe(device):
    rows = pocket_rows()
    ours = our_logits(POCKET, rows, device=device)
    torch.testing.assert_close(ours, their_logits(load(POCKET), rows), atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_is_as_close_to_float32_as_transformers_is(dtype, device):
    rows = pocket_rows()[1:3]
    exact = their_logits(load(POCKET), rows)
    theirs = their_logits(load(POCKET, getattr(torch, dtype)), rows)
    ours = our_logits(POCKET, rows, device=device, dtype=dtype)
    assert 0 < (ours - exact).abs().median() < 1.5 * (theirs - exact).abs().median()


@pytest.mark.parametrize("name", RECIPES)
def test_every_family_in_bfloat16_on_the_cpu(random_model, name):
    # Many short rows, since a near tie that a router rounds the other way spoils the rest of a row.
    folder, rows = random_model(name), random_rows([6] * 16)
    exact = load(folder)(torch.tensor(rows)).logits.flatten(0, 1)
    model = load(folder, torch.bfloat16)
    if name == "deepseek-v4":  # transformers keeps its norms in float32, and then fails on them
        for key, module in model.named_modules():
            if key.endswith("norm"):
                module.bfloat16()
    theirs = model(torch.tensor(rows)).logits.flatten(0, 1)
    ours = our_logits(folder, rows, dtype="bfloat16")
    assert 0 < (ours - exact).abs().median() < (theirs - exact).abs().median()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ibm-granite/granite-3.1-1b-a400m-instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_released_model(name, device):
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    folder = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
    texts = ["def mean(values):\n    return sum(values) / len(values)\n", "The Moon orbits"]
    rows = AutoTokenizer.from_pretrained(folder)(texts).input_ids
    assert_same_logits(folder, rows, device=device)
