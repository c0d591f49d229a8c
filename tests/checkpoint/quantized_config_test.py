"""What `inspect` makes of a quantised model's config files, before it has the weights."""

import json
import re

import pytest
from support.checkpoints import save_random, tensors_of
from support.cli import refused, winnow
from support.quantized import config_of, quantize
from support.quantizers import Awq, ByteScales, CompressedTensors, Gptq, MixedModelOpt

SIZES = {"vocab_size": 224, "hidden_size": 64, "num_hidden_layers": 2, "head_dim": 16}
SIZES |= {"intermediate_size": 64, "moe_intermediate_size": 32, "mlp_only_layers": [0]}
EXPERTS = r"\.experts\..*weight"
NVFP4 = {"quant_algo": "NVFP4", "group_size": 16}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return save_random("qwen-sharded", tmp_path_factory.mktemp("plain"), **SIZES)


def describe(folder, plain, section=None, file=None, **changes):
    """A folder without weights."""
    config = config_of(plain) | {"quantization_config": section} | changes
    (folder / "config.json").write_text(json.dumps(config))
    if file is not None:
        text = file if isinstance(file, str) else json.dumps(file)
        (folder / "hf_quant_config.json").write_text(text)
    return folder


def inspect(folder):
    return json.loads(winnow("inspect", folder, "--json").stdout)


INT4 = CompressedTensors()
ONLY_EXPERTS = {"group_0": INT4.config["config_groups"]["group_0"] | {"targets": ["re:.*experts"]}}
# name: (the library, what it quantises, the folder's description)
SIZED = {
    "modelopt (NVFP4)": (
        MixedModelOpt(),
        r"mlp\..*_proj|lm_head",
        {"file": {"quantization": NVFP4 | {"exclude_modules": ["model.layers.*.self_attn*"]}}},
    ),
    "modelopt (FP8, NVFP4)": (
        MixedModelOpt(),
        EXPERTS + r"|1\.self_attn\.o_proj\.weight",
        {
            "section": {
                "quant_method": "modelopt",
                "quant_algo": "MIXED_PRECISION",
                "quantized_layers": {"model.layers.1.self_attn.o_proj": {"quant_algo": "FP8"}}
                | {"model.layers.1.mlp.experts": NVFP4},
            }
        },
    ),
    "compressed-tensors (int4)": (
        INT4,
        r"[qo]_proj\.weight|mlp\..*_proj",
        {"section": INT4.config | {"ignore": ["lm_head", r"re:.*\.[kv]_proj"]}},
    ),
    "compressed-tensors (int4) by its targets": (
        INT4,
        EXPERTS,
        {"section": INT4.config | {"config_groups": ONLY_EXPERTS}},
    ),
    "awq": (
        Awq(),
        r"mlp\..*_proj",
        {"section": Awq.config | {"modules_to_not_convert": ["gate", "self_attn"]}},
    ),
    "gptq": (
        Gptq(True),
        r"attn\..*_proj\.weight",
        {"section": Gptq(True).config | {"dynamic": {"-:.*mlp": {}}}},
    ),
    "fp8 + mxfp4": (
        ByteScales(fp4_experts=True),
        EXPERTS,
        {
            "section": ByteScales.config | {"modules_to_not_convert": ["re:(?!.*experts)"]},
            "expert_dtype": "fp4",
        },
    ),
}


@pytest.mark.parametrize("case", SIZED)
def test_the_estimate_is_the_size_of_the_weights(plain, case, tmp_path):
    """It leaves out only a matrix's single numbers: a global scale, an input's scale, its shape."""
    library, targets, description = SIZED[case]
    tensors = quantize(tensors_of(plain), library, re.compile(targets))
    found = inspect(describe(tmp_path, plain, **description))
    assert case.startswith(found["quantization"])
    counted = {name: t.nbytes for name, t in tensors.items() if t.numel() > 2}
    fp8_scales = 4 if "FP8" in case else 0
    assert found["bytes"] == sum(counted.values()) + fp8_scales
    assert found["expert_bytes"] == sum(n for name, n in counted.items() if ".experts." in name)


@pytest.mark.parametrize(
    ("section", "file", "name", "runs"),
    [
        (None, {"quantization": {"quant_algo": "FP8"}}, "modelopt (FP8)", True),
        (None, {"quant_algo": "nvfp4"}, "modelopt (NVFP4)", True),
        ({"quant_method": "modelopt"}, {"quantization": NVFP4}, "modelopt (NVFP4)", True),
        (NVFP4, {"quantization": {"quant_algo": "FP8"}}, "modelopt (NVFP4)", True),
        ({"quant_method": "fp8"}, {"quantization": NVFP4}, "fp8 + modelopt (NVFP4)", True),
        (None, {"quantization": {"quant_algo": None}}, "modelopt (no weights)", True),
        (None, {"quantization": {"quant_algo": "NVFP4_AWQ"}}, "modelopt (NVFP4_AWQ)", False),
        ({"quant_method": "modelopt"}, None, "modelopt (with no quant_algo)", False),
        (Awq.config | {"version": "gemv"}, None, "awq (gemv)", False),
        ({"quant_method": "gptq", "bits": 5}, None, "gptq", False),
        ({"quant_method": "bitsandbytes"}, None, "bitsandbytes", False),
    ],
)
def test_the_format_is_named(plain, section, file, name, runs, tmp_path):
    found = inspect(describe(tmp_path, plain, section, file))
    assert found["quantization"] == name
    assert found["runs"].startswith("no: ") != runs


@pytest.mark.parametrize(
    ("section", "file", "cause"),
    [
        (None, '{"quantization": ', "hf_quant_config.json: not valid JSON"),
        (None, {"quantization": {}}, "hf_quant_config.json: quantization: 'quant_algo' is missing"),
        (None, {"quant_algo": "MIXED_PRECISION"}, "needs 'quantized_layers'"),
        (None, NVFP4 | {"exclude_modules": "lm_head"}, "exclude_modules"),
        (Awq.config | {"group_size": 0}, None, "config.json: quantization_config: 'group_size'"),
        (INT4.config | {"ignore": ["re:("]}, None, "config.json: quantization_config: re:("),
    ],
)
def test_a_malformed_description_is_refused(plain, section, file, cause, tmp_path):
    assert cause in refused("inspect", describe(tmp_path, plain, section, file))
