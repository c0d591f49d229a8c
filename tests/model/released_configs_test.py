"""The configs of released models: what `inspect` says of them, and the whole job on a small copy.

WINNOW_RELEASED_CONFIGS names a folder that has one folder for each model, with its config.json and
perhaps its hf_quant_config.json.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import torch
from support.checkpoints import auto_class, load, randomize, tensors_of
from support.cli import winnow
from support.family import check_whole_job
from support.quantized import Fp8, Mxfp4, config_of, quantize, save_twin
from support.quantizers import ByteScales, CompressedTensors, MixedModelOpt
from support.recipes import MOE_RECIPES
from support.shrunk import shrink
from transformers import AutoConfig

RECIPE_OF = {(r.wrapper or r.text)["model_type"]: r for r in MOE_RECIPES.values()}
RECIPE_OF["kimi_k2"] = RECIPE_OF["deepseek_v3"]
NAMED = os.environ.get("WINNOW_RELEASED_CONFIGS")
FOLDERS = [file.parent for file in sorted(Path(NAMED).glob("*/config.json"))] if NAMED else []
MISSING = pytest.mark.skip(reason="WINNOW_RELEASED_CONFIGS is not set")
CASES = [pytest.param(f, id=f.name) for f in FOLDERS if config_of(f)["model_type"] in RECIPE_OF]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("released", CASES or [pytest.param(None, marks=MISSING)]),
]
EXPERTS = re.compile(r"\.experts\..*(weight|_proj)$")
TOWERS = re.compile(r"vision|visual|projector")
# At a recipe's deviation these wider and deeper models amplify rounding, until transformers' own
# float32 logits are 1.4e-4 from its float64 ones.
DRAWS = {"": (0, 0.1)}
# The bytes of one weight, with its share of the scales.
BYTES = {"none": 2, "fp8": 1, "nvfp4": 9 / 16, "int4": 9 / 16, "mxfp4": 17 / 32}


def quantization_of(config):
    return config.get("quantization_config") or config.get("text_config", {}).get(
        "quantization_config"
    )


def format_of_experts(released):
    config = config_of(released)
    stated = quantization_of(config) or {}
    if released.name.endswith("NVFP4"):
        return "nvfp4"
    if stated.get("quant_method") == "mxfp4" or config.get("expert_dtype") == "fp4":
        return "mxfp4"
    if "pack-quantized" in json.dumps(stated):
        return "int4"
    return "fp8" if stated or "FP8" in released.name else "none"


def for_transformers(config):
    """Without a quantisation, and with what transformers 5.17 spells in another way."""
    config = {key: value for key, value in config.items() if key != "quantization_config"}
    if "text_config" in config:
        config["text_config"] = for_transformers(config["text_config"])
    if config["model_type"] == "kimi_k2":
        config["model_type"] = "deepseek_v3"
    if "rotary_dim" in config:
        config["partial_rotary_factor"] = config["rotary_dim"] / config["head_dim"]
    config.pop("auto_map", None)
    return config


def test_inspect(released):
    stated = config_of(released)
    config = AutoConfig.for_model(**for_transformers(stated))
    with torch.device("meta"):
        tensors = auto_class(config).from_config(config).state_dict(keep_vars=True)
    once = {id(t): (name, t.numel()) for name, t in tensors.items() if not TOWERS.search(name)}
    parameters = sum(count for _, count in once.values())
    in_experts = sum(count for name, count in once.values() if EXPERTS.search(name))

    found, storage = (
        json.loads(winnow("inspect", released, "--json").stdout),
        format_of_experts(released),
    )
    assert found["model_type"] == stated["model_type"]
    assert storage in found["quantization"].lower()
    assert found["parameters"] == parameters
    assert found["expert_bytes"] == pytest.approx(in_experts * BYTES[storage], rel=3e-3)
    others = (found["bytes"] - found["expert_bytes"]) / (parameters - in_experts)
    assert BYTES[storage] <= others < 2.01


def library_for(storage, config):
    if storage == "mxfp4":
        return Mxfp4() if config["model_type"] == "gpt_oss" else ByteScales(fp4_experts=True)
    if storage != "fp8":
        return {"nvfp4": MixedModelOpt(), "int4": CompressedTensors(), "none": None}[storage]
    block = (quantization_of(config) or {}).get("weight_block_size")
    return Fp8("fp8", tuple(block)) if block else Fp8("compressed-tensors", (1, None))


def test_a_small_copy(released, tmp_path):
    """Its experts are in the released format, and transformers gets them decoded by that format's
    library. A tower, which winnow does not run, is the recipe's."""
    config = shrink(config_of(released))
    recipe = RECIPE_OF[config["model_type"]]
    if "text_config" in config:
        config |= {key: value for key, value in recipe.wrapper.items() if "tie_" not in key}
    model = randomize(for_transformers(config), recipe._replace(draws=DRAWS | recipe.draws), seed=0)
    model.save_pretrained(tmp_path / "plain")
    tensors, library = (
        tensors_of(tmp_path / "plain"),
        library_for(format_of_experts(released), config),
    )
    source = save_twin(
        tmp_path / "source", config, quantize(tensors, library, EXPERTS) if library else tensors
    )
    for file in released.glob("hf_quant_config.json"):
        shutil.copy(file, source)

    def read(folder):
        stored = tensors_of(folder)
        if library:
            experts = {name: stored.pop(name) for name in list(stored) if ".experts." in name}
            stored |= library.decode(experts)
        twin = tmp_path / f"{folder.name}-decoded"
        return load(save_twin(twin, for_transformers(config_of(folder)), stored))

    experts = json.loads(winnow("inspect", source, "--json").stdout)["experts"]
    check_whole_job(source, experts, "cpu", tmp_path, read)
