"""Each quantised format against a library that reads it: decoding, pruning, merging, narrowing."""

import functools
import json
import re
from types import SimpleNamespace

import pytest
import torch
import winnow_moe
from support.checkpoints import (
    load,
    our_logits,
    random_rows,
    save_random,
    tensors_of,
    their_logits,
    write_ids,
)
from support.cli import refused, winnow
from support.heavy_quantizers import AutoAwq, GptqModel, ModelOpt
from support.quantized import (
    FP8,
    PROJECTION,
    assert_same_bytes,
    config_of,
    prune,
    quantize,
    save_dequantized,
    save_twin,
)
from support.quantizers import (
    MX,
    Awq,
    ByteScales,
    CompressedTensors,
    Gptq,
    MixedModelOpt,
    Unscaled,
    nvfp4,
)

ROWS = random_rows([40, 7, 23], seed=5)
# A dense layer, and then one whose shared expert must be padded when the others are narrowed.
SIZES = {
    "vocab_size": 224,
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "head_dim": 16,
    "intermediate_size": 64,
    "moe_intermediate_size": 96,
    "n_routed_experts": 16,
    "n_shared_experts": 1,
}
BLOCK = "model.layers.1.mlp"
ROUTER = f"{BLOCK}.gate.weight"
WITH_HEAD = re.compile(PROJECTION.pattern + r"|lm_head\.weight")
WITH_ROUTER = re.compile(WITH_HEAD.pattern + r"|mlp\.gate\.weight")
KEPT = [1, 2, 5, 7, 8, 11, 12, 15]
LIGHT = {
    "int4": CompressedTensors,
    "int4-asymmetric": lambda: CompressedTensors(symmetric=False),
    "int8-by-row": lambda: CompressedTensors(num_bits=8, strategy="channel", group_size=None),
    "nvfp4": nvfp4,
    "mxfp4": lambda: CompressedTensors("mxfp4-pack-quantized", **MX),
    "mxfp8": lambda: CompressedTensors("mxfp8-quantized", num_bits=8, **MX),
    "awq": Awq,
    "gptq": lambda: Gptq(symmetric=True),
    "gptq-asymmetric": lambda: Gptq(symmetric=False),
    "modelopt-mixed": MixedModelOpt,
    "ue8m0-bytes": lambda: ByteScales(fp4_experts=False),
    "deepseek-v4": lambda: ByteScales(fp4_experts=True),
    "unscaled": Unscaled,
}
HEAVY = {
    "int2": lambda: CompressedTensors(num_bits=2),
    "autoawq": AutoAwq,
    "gptqmodel-4": lambda: GptqModel(4, sym=True, desc_act=True),
    "gptqmodel-2": lambda: GptqModel(2, sym=False, desc_act=False),
    "gptqmodel-3": lambda: GptqModel(3, sym=False, desc_act=True),
    "gptqmodel-8-v2": lambda: GptqModel(8, False, False, -1, "gptq_v2"),
    "modelopt-nvfp4": lambda: ModelOpt("NVFP4"),
    "modelopt-fp8": lambda: ModelOpt("FP8"),
    "modelopt-fp8-by-row": lambda: ModelOpt("FP8_PER_CHANNEL_PER_TOKEN"),
}
CASES = [*LIGHT, *(pytest.param(case, marks=pytest.mark.slow) for case in HEAVY)]
# These libraries cannot pack as few as eight rows, so their routers stay plain.
PLAIN_ROUTER = ("autoawq", "gptqmodel-2", "gptqmodel-3")
# The rows of these routers move from one block to another.
BLOCKED_ROUTER = ("ue8m0-bytes", "deepseek-v4")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return save_random("glm4", tmp_path_factory.mktemp("plain"), **SIZES)


@pytest.fixture(scope="module")
def quantized(plain, tmp_path_factory):
    @functools.cache
    def build(case):
        library = (LIGHT | HEAVY)[case]()
        targets = WITH_HEAD if case in PLAIN_ROUTER else WITH_ROUTER
        tensors = quantize(tensors_of(plain), library, targets)
        folder = library.save(tmp_path_factory.mktemp(case), plain, tensors)
        return SimpleNamespace(
            folder=folder, library=library, tensors=tensors, decoded=library.decode(tensors)
        )

    return build


def assert_library_gives(logits, folder, library):
    """Returns the weights that the library decodes, on which transformers must give `logits`."""
    decoded = library.decode(tensors_of(folder))
    weights = {name: tensor for name, tensor in decoded.items() if "_scale" not in name}
    twin = save_dequantized(folder.with_name(f"{folder.name}-float32"), config_of(folder), weights)
    torch.testing.assert_close(logits, their_logits(load(twin), ROWS), atol=1e-4, rtol=0)
    return decoded


def assert_export_is_the_variant(source, out):
    logits = our_logits(source.folder, ROWS, plan=out / "winnow-plan.json")
    assert torch.equal(our_logits(out, ROWS), logits)
    return assert_library_gives(logits, out, source.library)


def apply_plan(source, folder, **layer):
    plan = folder / "plan.json"
    plan.write_text(json.dumps({"format": 1, "layers": [{"layer": 1} | layer]}))
    return "compress", source.folder, "--plan", plan, "--out", folder / "out"


def assert_as_good_as_the_library(found, wanted, name, library):
    """Rounding errors vary with the choice of scales, so a tenth more is allowed."""
    theirs = library.decode(library.encode(name, wanted))[name]
    assert (found - wanted).norm() <= 1.1 * (theirs - wanted).norm(), name


def assert_one_global_scale(tensors, module):
    for ending in ("weight_scale_2", "weight_global_scale"):
        if (gate := tensors.get(f"{module}.gate_proj.{ending}")) is not None:
            assert gate == tensors[f"{module}.up_proj.{ending}"]


@pytest.mark.parametrize("case", CASES)
def test_weights_decode_exactly_as_in_the_library(quantized, case, device):
    source = quantized(case)
    weights = winnow_moe.load(source.folder, quiet=True).weights()
    ours = {ROUTER: weights.router(1), "lm_head.weight": weights.head()}
    for slot in range(16):
        expert = weights.expert(1, slot)
        for part in ("gate", "up", "down"):
            ours[f"{BLOCK}.experts.{slot}.{part}_proj.weight"] = getattr(expert, part)
    for name, weight in ours.items():
        assert torch.equal(weight.float(), source.decoded[name]), name
    logits = our_logits(source.folder, ROWS, device=device)
    assert_library_gives(logits, source.folder, source.library)


@pytest.mark.parametrize("case", CASES)
def test_pruning_keeps_the_bytes_and_slices_the_router(quantized, case, tmp_path):
    source, out = quantized(case), tmp_path / "out"
    winnow(*apply_plan(source, tmp_path, groups=[[expert] for expert in KEPT]))

    def without_router(tensors):
        return {name: tensor for name, tensor in tensors.items() if ".mlp.gate." not in name}

    after = tensors_of(out)
    assert_same_bytes(without_router(after), prune(without_router(source.tensors), {1: KEPT}))
    assert set(after) >= {name for name in source.tensors if ".mlp.gate." in name}
    router, rows = assert_export_is_the_variant(source, out)[ROUTER], source.decoded[ROUTER][KEPT]
    if case in BLOCKED_ROUTER:
        assert_as_good_as_the_library(router, rows, ROUTER, source.library)
    else:
        assert torch.equal(router, rows)
    if source.library.modelopt_file:
        assert (
            json.loads((out / "hf_quant_config.json").read_text()) == source.library.modelopt_file
        )
    promised = json.loads(winnow("inspect", source.folder, "--json").stdout)["without_half_bytes"]
    assert promised == sum(tensor.nbytes for tensor in after.values())


@pytest.mark.parametrize("case", CASES)
def test_a_merged_expert_is_encoded_as_well_as_by_the_library(quantized, case, tmp_path):
    source, out = quantized(case), tmp_path / "out"
    groups = [[2, 5], *([expert] for expert in range(16) if expert not in (2, 5))]
    winnow(*apply_plan(source, tmp_path, groups=groups))
    after, decoded = tensors_of(out), assert_export_is_the_variant(source, out)
    assert {k: (v.dtype, v.shape) for k, v in after.items()} == {
        k: (v.dtype, v.shape) for k, v in source.tensors.items()
    }
    for part in ("gate", "up", "down"):
        first, second = (f"{BLOCK}.experts.{expert}.{part}_proj." for expert in (2, 5))
        blend = (source.decoded[first + "weight"] + source.decoded[second + "weight"]) / 2
        name = first + "weight"
        assert_as_good_as_the_library(decoded[name], blend, name, source.library)
        # compressed-tensors divides by its global scale, so there the least covers the most.
        for key, wider in {"input_scale": max, "input_global_scale": min}.items():
            if first + key in after:
                own = (source.tensors[member + key] for member in (first, second))
                assert after[first + key] == wider(own)
        if first + "g_idx" in after:
            assert torch.equal(after[first + "g_idx"], source.tensors[first + "g_idx"])
    assert_one_global_scale(after, f"{BLOCK}.experts.2")
    if (source.library.config or {}).get("sym"):
        zeros = f"{BLOCK}.experts.2.up_proj.qzeros"
        assert torch.equal(after[zeros], source.tensors[zeros])


@pytest.mark.parametrize("case", CASES)
def test_narrowing_pads_the_shared_expert_without_loss(quantized, case, tmp_path):
    source, out = quantized(case), tmp_path / "out"
    data = write_ids(tmp_path / "data.jsonl", random_rows([64] * 4))
    method = "slim:experts=8,width=64"
    winnow("compress", source.folder, "--data", data, "--method", method, "--out", out)
    decoded = assert_export_is_the_variant(source, out)
    for part, margins in {"gate": (0, 0, 0, 32), "up": (0, 0, 0, 32), "down": (0, 32)}.items():
        name = f"{BLOCK}.shared_experts.{part}_proj.weight"
        assert torch.equal(decoded[name], torch.nn.functional.pad(source.decoded[name], margins))
    after = tensors_of(out)
    assert_one_global_scale(after, f"{BLOCK}.experts.0")
    for name, tensor in after.items():
        if name.endswith("_proj.bias"):
            assert len(tensor) == len(decoded[name.replace(".bias", ".weight")]), name


@pytest.mark.parametrize("case", ["int4", "awq", "gptq", "mxfp4", "modelopt-mixed"])
def test_an_expert_that_is_computed_and_unchanged_keeps_its_values(quantized, case, tmp_path):
    """Otherwise a refit's small changes would drown in a second rounding."""
    source = quantized(case)
    groups = [[2, 5], *([expert] for expert in range(16) if expert not in (2, 5))]
    winnow(*apply_plan(source, tmp_path, groups=groups, weights=[[1, 0], *[[1]] * 14]))
    name = f"{BLOCK}.experts.2.down_proj.weight"
    assert torch.equal(
        source.library.decode(tensors_of(tmp_path / "out"))[name], source.decoded[name]
    )


@pytest.mark.parametrize("case", ["int4", "modelopt-mixed", "gptq-asymmetric"])
def test_a_refit_trains_a_quantised_router(quantized, case, tmp_path):
    source, out = quantized(case), tmp_path / "out"
    data = write_ids(tmp_path / "data.jsonl", random_rows([96] * 40))
    flags = ("--method", "reap:refit=true,refit_rate=0.1", "--keep", 8, "--data", data)
    winnow("compress", source.folder, *flags, "--out", out)
    plan = json.loads((out / "winnow-plan.json").read_text())
    ((before, after),) = plan["refit"]["held_out_errors"]
    assert after < before
    kept = [expert for (expert,) in plan["layers"][0]["groups"]]
    assert not assert_export_is_the_variant(source, out)[ROUTER].equal(source.decoded[ROUTER][kept])


def test_a_narrowed_shared_expert_has_one_global_scale(tmp_path):
    sizes = {"hidden_size": 48, "intermediate_size": 32, "num_hidden_layers": 2}
    layers = {"moe_layers": [1], "no_rope_layers": [1, 0]}
    plain, out = save_random("llama4-text", tmp_path / "plain", **sizes, **layers), tmp_path / "out"
    library = nvfp4()
    tensors = quantize(tensors_of(plain), library, re.compile(r"shared_expert\."))
    source = SimpleNamespace(folder=library.save(tmp_path / "in", plain, tensors), library=library)
    data = write_ids(tmp_path / "data.jsonl", random_rows([64] * 4))
    command = ("compress", source.folder, "--data", data, "--out", out, "--method")
    assert "no multiple of 16, which compressed-tensors (NVFP4) requires" in refused(
        *command, "slim:experts=6,width=24"
    )
    winnow(*command, "slim:experts=6,width=16")
    assert_export_is_the_variant(source, out)
    assert_one_global_scale(tensors_of(out), "model.layers.1.feed_forward.shared_expert")


@pytest.mark.parametrize("dtype", [FP8, torch.float8_e5m2])
def test_a_model_that_was_cast_to_fp8_whole(plain, dtype, tmp_path):
    tensors = {name: tensor.to(dtype) for name, tensor in tensors_of(plain).items()}
    folder = save_twin(tmp_path / "model", config_of(plain), tensors)
    theirs = their_logits(load(folder), ROWS)
    torch.testing.assert_close(our_logits(folder, ROWS), theirs, atol=1e-4, rtol=0)
    assert json.loads(winnow("inspect", folder, "--json").stdout)["quantization"] == "unscaled fp8"


def test_attention_scales_are_carried_over(quantized, plain, tmp_path):
    source = quantized("modelopt-mixed")
    names = ["q_scale", "kv_scale", "prob_scale", "k_proj.k_scale", "v_proj.v_scale"]
    scales = {f"model.layers.1.self_attn.{k}": torch.tensor(i + 2.0) for i, k in enumerate(names)}
    folder = source.library.save(tmp_path / "model", plain, source.tensors | scales)
    assert torch.equal(our_logits(folder, ROWS), our_logits(source.folder, ROWS))
    winnow("compress", folder, "--method", "random", "--keep", 8, "--out", tmp_path / "out")
    after = tensors_of(tmp_path / "out")
    assert_same_bytes({name: after[name] for name in scales}, scales)


def test_a_router_that_cannot_have_so_few_rows_is_refused(quantized, tmp_path):
    command = apply_plan(quantized("awq"), tmp_path, groups=[[e] for e in (0, 1, 2, 8, 9, 10)])
    assert f"{ROUTER}: AWQ cannot store a matrix of 6 rows; it needs a multiple of 8" in refused(
        *command
    )
    assert not (tmp_path / "out").exists()
    flags = ("--method", "random", "--keep", 6, "--out", tmp_path / "out", "--dry-run")
    assert "needs a multiple of 8" in refused("compress", quantized("awq").folder, *flags)


@pytest.mark.parametrize(
    ("case", "key", "change", "cause"),
    [
        ("nvfp4", "weight_global_scale", None, "no format of compressed-tensors (NVFP4)"),
        ("modelopt-mixed", "weight_scale", lambda t: t[:, 1:], "scale for every 8 bytes"),
        ("ue8m0-bytes", "weight_scale_inv", None, "its scales must be missing"),
        ("ue8m0-bytes", "weight_scale_inv", torch.Tensor.int, "floating point or uint8"),
        ("mxfp4", "weight_scale", lambda t: t[1:], "scale for every 16 bytes"),
        ("int4", "weight_shape", lambda t: t - 1, "its weight_shape is [63, 63]"),
        ("int4-asymmetric", "weight_zero_point", None, "no weight_zero_point"),
        ("awq", "scales", lambda t: t[1:], "4 bits in groups of 32"),
        ("gptq", "g_idx", lambda t: t + 1, "g_idx names group 2"),
    ],
)
def test_a_damaged_weight_is_refused(quantized, plain, case, key, change, cause, tmp_path):
    source, module = quantized(case), "model.layers.0.mlp.up_proj."
    tensors = dict(source.tensors)
    damaged = tensors.pop(module + key)
    tensors |= {module + key: change(damaged)} if change else {}
    folder = source.library.save(tmp_path / "model", plain, tensors)
    data = write_ids(tmp_path / "data.jsonl", ROWS)
    message = refused("calibrate", folder, "--data", data, "--out", tmp_path / "out")
    assert all(part in message for part in (str(folder), module + "weight", cause)), message


def test_a_quantised_embedding_is_refused(plain, tmp_path):
    library = ByteScales(fp4_experts=False)
    tensors = quantize(tensors_of(plain), library, re.compile("embed_tokens"))
    assert "quantised embedding" in refused("inspect", library.save(tmp_path, plain, tensors))


def test_nvfp4_without_its_description_is_refused(quantized, plain, tmp_path):
    folder = save_twin(tmp_path, config_of(plain), quantized("modelopt-mixed").tensors)
    assert "nor hf_quant_config.json states a quantisation" in refused("inspect", folder)
