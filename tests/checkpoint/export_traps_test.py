"""What makes an export fail to serve, or serve another model than was meant."""

import functools
import json
import re

import pytest
import torch
from safetensors.torch import load_file
from support.checkpoints import load, our_logits, random_rows, tensors_of, their_logits, write_ids
from support.cli import refused, winnow
from support.paths import POCKET
from support.quantized import (
    Fp8,
    assert_same_bytes,
    config_of,
    moe_layers,
    prune,
    quantize,
    save_quantized,
    save_twin,
    survivors_in,
)

ROWS = random_rows([40, 7, 23], seed=5)
HALF = ("--method", "random", "--keep", 6)
MTP_KEYS = ["num_nextn_predict_layers", "num_mtp_layers", "mtp_num_hidden_layers"]
SIDE_FILES = [
    "LICENSE",
    "chat_template.jinja",
    "modeling_custom.py",
    "preprocessor_config.json",
    "tiktoken.model",
]
# The keys that state the count, with the second spellings that some releases have.
COUNTS = {
    "deepseek-v3": ["n_routed_experts", "num_local_experts"],
    "ernie": ["moe_num_experts"],
    "gpt-oss": ["num_local_experts"],
    "llama4": ["text_config.num_local_experts"],
    "minimax": ["num_local_experts"],
    "qwen3.5": ["text_config.num_experts", "num_experts"],
}


def changed(config, changes):
    config = json.loads(json.dumps(config))
    for path, value in changes.items():
        outer, _, key = path.rpartition(".")
        (config[outer] if outer else config)[key] = value
    return config


def config_without_mtp(folder):
    return {key: value for key, value in config_of(folder).items() if key not in MTP_KEYS}


def split(tensors, pattern):
    second = {name: tensor for name, tensor in tensors.items() if re.search(pattern, name)}
    return {name: tensor for name, tensor in tensors.items() if name not in second}, second


def assert_index_is_right(folder):
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    files = {file.name: load_file(file) for file in folder.glob("*.safetensors")}
    assert all(files.values())
    assert index["weight_map"] == {name: file for file, held in files.items() for name in held}
    assert index["metadata"]["total_size"] == sum(t.nbytes for t in tensors_of(folder).values())


@pytest.fixture(scope="module")
def halved(random_model, tmp_path_factory):
    """A model as a hub's cache holds it, all symbolic links, and its pruned export."""

    @functools.cache
    def build(name):
        folder, model = tmp_path_factory.mktemp(name), random_model(name)
        blobs, source, out = folder / "blobs", folder / "snapshot", folder / "out"
        twelves = dict.fromkeys([*COUNTS[name], "eos_token_id"], 12)  # the last is no count
        config = changed(config_without_mtp(model), twelves)
        save_twin(blobs, config, *split(tensors_of(model), r"layers\.1\."))
        for file in SIDE_FILES:
            (blobs / file).write_text(json.dumps({"file": file}))
        source.mkdir()
        for blob in blobs.iterdir():
            (source / blob.name).symlink_to(f"../blobs/{blob.name}")
        winnow("compress", source, *HALF, "--out", out)
        return source, out

    return build


@pytest.mark.parametrize("name", COUNTS)
def test_layout_types_wrapper_and_side_files_are_kept(halved, name):
    source, out = halved(name)
    before = tensors_of(source)
    assert any(re.search("vision|visual", key) for key in before) == (name in ("llama4", "qwen3.5"))
    assert_same_bytes(tensors_of(out), prune(before, survivors_in(out)))
    assert_index_is_right(out)
    assert {path.name for path in source.iterdir()} <= {path.name for path in out.iterdir()}
    assert all((out / file).read_bytes() == (source / file).read_bytes() for file in SIDE_FILES)
    assert not any(path.is_symlink() for path in out.iterdir())


@pytest.mark.parametrize(
    ("name", "unknown"),
    [
        ("deepseek-v3", "model.layers.1.mlp.gate.expert_usage"),
        ("minimax", "model.layers.2.block_sparse_moe.experts.3.w1.lora_A"),
        ("qwen3.5", "model.language_model.layers.0.mlp.experts.offsets"),
    ],
)
def test_an_unknown_tensor_in_an_moe_block_is_named(random_model, name, unknown, tmp_path):
    model, out = random_model(name), tmp_path / "out"
    tensors = tensors_of(model) | {unknown: torch.ones(12)}
    source = save_twin(tmp_path / "source", config_of(model), tensors)
    assert unknown in refused("compress", source, *HALF, "--out", out)
    assert not out.exists()


@pytest.mark.parametrize("name", ["deepseek-v3", "gpt-oss"])
def test_scales_and_biases_follow_their_expert_from_another_shard(random_model, name, tmp_path):
    source, out = tmp_path / "source", tmp_path / "out"
    config, tensors = config_of(random_model(name)), tensors_of(random_model(name))
    if name == "gpt-oss":
        save_twin(source, config, *split(tensors, r"experts\..*_bias"))
    else:
        scheme = Fp8("fp8", (8, 16), input_scales=True)
        tensors = quantize(tensors, scheme)
        save_quantized(source, config, scheme, *split(tensors, "_scale|_bias"))
    winnow("compress", source, *HALF, "--out", out)
    assert_same_bytes(tensors_of(out), prune(tensors, survivors_in(out)))
    assert_index_is_right(out)


@pytest.mark.parametrize("name", COUNTS)
def test_the_count_changes_wherever_it_is_stated_and_nothing_else_does(halved, name):
    source, out = halved(name)
    expected = changed(config_of(source), dict.fromkeys(COUNTS[name], 6))
    assert json.dumps(config_of(out), indent=1) == json.dumps(expected, indent=1)  # in order


def mtp_tensors(tensors, prefixes):
    """Under each prefix a whole MoE layer and a projection, as the releases have."""
    last = re.compile(rf"model\.(?:language_model\.)?layers\.{moe_layers(tensors)[-1]}\.(.*)")
    layer = {found[1]: v for k, v in tensors.items() if (found := last.fullmatch(k))}
    layer["eh_proj.weight"] = torch.ones(36, 72)
    return {f"{prefix}.{name}": tensor for prefix in prefixes for name, tensor in layer.items()}


# name: (what the config says, the MTP layers, the MTP tensors outside them)
MTP = {
    "deepseek-v3": ({"num_nextn_predict_layers": 2}, ["model.layers.3", "model.layers.4"], []),
    "glm4": ({"num_mtp_layers": 1}, ["model.layers.3"], []),
    "glm4-lite": ({"num_nextn_predict_layers": 1}, ["model.layers.3"], []),
    "qwen3-next": ({}, ["mtp.layers.0"], ["mtp.fc.weight", "mtp.norm.weight"]),
    "qwen3.5": ({"text_config.mtp_num_hidden_layers": 1}, ["mtp.layers.0"], ["mtp.fc.weight"]),
    "ernie": (
        {"num_nextn_predict_layers": 1},
        ["model.mtp_block.0"],
        ["model.mtp_emb_norm.0.weight", "model.mtp_linear_proj.0.weight"],
    ),
}


def assert_only_experts_and_mtp_went(out, model, promise):
    assert_same_bytes(tensors_of(out), prune(tensors_of(model), survivors_in(out)))
    nothing = {key: type(value)(0) for key, value in promise.items()}
    expected = json.dumps(changed(config_without_mtp(model), nothing), indent=1)
    expected = re.sub(r'(_experts": )12\b', r"\g<1>6", expected)
    assert json.dumps(config_of(out), indent=1) == expected


@pytest.mark.parametrize("name", MTP)
def test_mtp_layers_that_cannot_run_are_dropped_and_the_user_is_told(random_model, name, tmp_path):
    model, out, (promise, layers, loose) = random_model(name), tmp_path / "out", MTP[name]
    mtp = mtp_tensors(tensors_of(model), layers) | dict.fromkeys(loose, torch.ones(36))
    first, last = split(tensors_of(model), r"layers\.1\.")
    shared, alone = split(mtp, r"\.mlp\.")
    config = changed(config_without_mtp(model), promise)
    source = save_twin(tmp_path / "source", config, first, alone, last | shared)

    assert "multi-token prediction" in winnow("compress", source, *HALF, "--out", out).stderr
    assert_only_experts_and_mtp_went(out, model, promise)
    assert len(list(out.glob("*.safetensors"))) == 2
    assert_index_is_right(out)


@pytest.mark.parametrize(
    ("name", "promise"),
    [
        ("glm4", {"num_nextn_predict_layers": 1}),
        ("minimax", {"use_mtp": True, "num_mtp_modules": 3}),
    ],
)
def test_an_mtp_layer_may_be_promised_and_absent(random_model, name, promise, tmp_path):
    model, out = random_model(name), tmp_path / "out"
    config = changed(config_without_mtp(model), promise)
    source = save_twin(tmp_path / "source", config, tensors_of(model))
    winnow("compress", source, *HALF, "--out", out)
    assert_only_experts_and_mtp_went(out, model, promise)


def test_a_layer_past_the_promised_ones_is_not_taken_for_mtp(random_model, tmp_path):
    model = random_model("glm4")
    extra = mtp_tensors(tensors_of(model), ["model.layers.3", "model.layers.4"])
    config = config_without_mtp(model) | {"num_nextn_predict_layers": 1}
    source = save_twin(tmp_path / "source", config, tensors_of(model) | extra)
    assert "model.layers.4." in refused("compress", source, *HALF, "--out", tmp_path / "out")


def calibrate(model, rows, folder, *flags):
    out = folder / f"{model.name}.safetensors"
    winnow(
        "calibrate", model, "--data", write_ids(folder / "data.jsonl", rows), "--out", out, *flags
    )
    return out


def test_each_router_group_loses_equally_many_of_its_least_salient(random_model, tmp_path):
    model, out = random_model("deepseek-v3"), tmp_path / "out"
    statistics = calibrate(model, random_rows([64] * 4), tmp_path)
    flags = ("--method", "ean", "--ratio", 0.45, "--stats", statistics)  # 5 of 12, in 3 groups
    winnow("compress", model, *flags, "--out", out)
    saliency = load_file(statistics)["0/norm/sum"]
    order = saliency.unflatten(1, (3, 4)).argsort(descending=True, stable=True)
    expected = (order[..., :3].sort().values + torch.tensor([[0], [4], [8]])).flatten(1)
    assert list(survivors_in(out).values()) == expected.tolist()
    assert not torch.equal(expected, saliency.topk(9).indices.sort().values)


@pytest.mark.parametrize(
    ("keep", "k"),
    [
        pytest.param(8, 3, id="uneven"),
        pytest.param(3, 2, id="one-in-each"),
        pytest.param(6, 5, id="k-too-large"),
        pytest.param([0, 1, 2, 3, 4, 5, 6, 8, 9], 3, id="uneven-plan"),
        pytest.param([0, 4, 8], 2, id="one-in-each-plan"),
        pytest.param([0, 1, 4, 5, 8, 9], 5, id="k-too-large-plan"),
    ],
)
def test_breaking_the_router_groups_is_refused(random_model, keep, k, tmp_path):
    model = random_model("deepseek-v3")  # two of its three groups are selected
    config, tensors = config_without_mtp(model) | {"num_experts_per_tok": k}, tensors_of(model)
    source, flags = save_twin(tmp_path / "source", config, tensors), (*HALF[:-1], keep)
    if isinstance(keep, list):
        layers = [{"layer": i, "groups": [[e] for e in keep]} for i in moe_layers(tensors)]
        flags = ("--plan", tmp_path / "plan.json")
        flags[1].write_text(json.dumps({"format": 1, "layers": layers}))
    message = refused("compress", source, *flags, "--out", tmp_path / "out")
    assert "group" in message.replace(str(tmp_path), "")


@pytest.mark.parametrize("name", ["deepseek-v3", "ernie", "minimax"])
def test_the_selection_bias_stays_in_float32(halved, name):
    source, out = halved(name)
    before, after = (split(tensors_of(folder), "e_score")[1] for folder in (source, out))
    assert {bias.dtype for bias in after.values()} == {torch.float32}
    assert all((bias != bias.bfloat16()).any() for bias in after.values())
    assert_same_bytes(after, prune(before, survivors_in(out)))


@pytest.mark.parametrize(("name", "dtype"), [("deepseek-v3", "bfloat16"), ("ernie", "float32")])
def test_the_selection_bias_enters_no_statistic(random_model, name, dtype, tmp_path):
    """Near 4 a step of bfloat16 is 0.03, so a bias that was rounded would route otherwise."""
    model = random_model(name)
    tensors, biases = split(tensors_of(model), "e_score")
    assert biases
    tensors |= {key: bias + 4 for key, bias in biases.items()}
    shifted = save_twin(tmp_path / "shifted", config_of(model), tensors)
    found = [calibrate(folder, ROWS, tmp_path, "--dtype", dtype) for folder in (model, shifted)]
    assert_same_bytes(*map(load_file, found))


@pytest.mark.parametrize("method", ["reap", "frequency", "ean", "random"])
def test_multiple_of_rounds_the_survivors_up(method, pocket_statistics, tmp_path):
    flags = ("--method", f"{method}:multiple_of=8", "--ratio", 0.45, "--stats", pocket_statistics)
    done = winnow("compress", POCKET, *flags, "--out", tmp_path)  # the ratio alone would keep 18
    assert {len(kept) for kept in survivors_in(tmp_path).values()} == {24}
    assert "warning" not in done.stderr.lower()


def test_multiple_of_refuses_a_count_that_is_no_multiple(tmp_path):
    flags = ("--method", "random:multiple_of=8", "--keep", 20, "--out", tmp_path / "out")
    message = refused("compress", POCKET, *flags).replace(str(tmp_path), "")
    assert "multiple" in message and "20" in message


@pytest.mark.parametrize(
    ("name", "keep", "warns"), [("pocket", 20, True), ("pocket", 16, False), ("olmoe", 7, False)]
)
def test_an_awkward_count_is_warned_of_before_calibrating(
    random_model, name, keep, warns, tmp_path
):
    model = POCKET if name == "pocket" else random_model(name)
    flags = ("--method", "reap", "--keep", keep, "--data", write_ids(tmp_path / "data.jsonl", ROWS))
    said = winnow("compress", model, *flags, "--out", tmp_path / "out").stderr
    before, calibrating, after = said.replace(str(tmp_path), "").partition("calibrating on")
    assert calibrating and ("multiple_of" in before) == warns and "multiple_of" not in after


def shuffled_copies(tensors, transposed, interleaved):
    """Each expert becomes the layer's first with its 18 neurons in another order."""
    draw = torch.Generator().manual_seed(0)
    orders = [torch.randperm(18, generator=draw) for _ in range(12)]
    result = dict(tensors)
    for name, tensor in split(tensors, r"\.experts\.")[1].items():
        copies = []
        for order in orders:
            if name.endswith("down_proj_bias"):
                copies.append(tensor[0])
            elif name.endswith("down_proj"):
                copies.append(tensor[0].index_select(0 if transposed else 1, order))
            else:
                pairs = torch.stack([2 * order, 2 * order + 1], 1).flatten()
                both = pairs if interleaved else torch.cat([order, order + 18])
                copies.append(tensor[0].index_select(-1 if transposed else 0, both))
        result[name] = torch.stack(copies)
    return result


@pytest.mark.parametrize("name", ["qwen-fused", "gpt-oss", "llama4"])
def test_a_square_fused_tensor_is_taken_the_right_way_round(random_model, name, tmp_path):
    """Aligning and merging such copies changes no logit, unless the wrong axis is permuted."""
    model, out = random_model(name), tmp_path / "out"
    tensors = shuffled_copies(tensors_of(model), name != "qwen-fused", name == "gpt-oss")
    source = save_twin(tmp_path / "source", config_of(model), tensors)
    data = write_ids(tmp_path / "data.jsonl", random_rows([64] * 4))
    winnow("compress", source, "--method", "m-smoe", "--ratio", 0.5, "--data", data, "--out", out)

    square = split(tensors_of(out), "gate_up_proj$")[1].values()
    assert {tensor.shape for tensor in square} == {(12, 36, 36)}
    assert sum(len(tensor.float().unique(dim=0)) for tensor in square) == 6 * len(square)
    expected = their_logits(load(source), ROWS)
    torch.testing.assert_close(their_logits(load(out), ROWS), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(our_logits(out, ROWS), expected, atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def two_tokens(random_model, tmp_path_factory):
    return calibrate(random_model("olmoe"), [[5, 6]], tmp_path_factory.mktemp("two-tokens"))


@pytest.mark.parametrize("method", ["reap", "frequency", "ean"])
def test_experts_that_saw_no_token_are_named_and_go_first(
    random_model, two_tokens, method, tmp_path
):
    flags = ("--method", method, "--keep", 6, "--stats", two_tokens, "--out", tmp_path)
    said = winnow("compress", random_model("olmoe"), *flags).stderr
    assert "saw no calibration token" in said
    for layer, counts in enumerate(load_file(two_tokens)["0/count/sum"]):
        unused = [expert for expert in range(12) if counts[expert] == 0]
        assert re.search(rf"layer {layer}: {', '.join(map(str, unused))}[;)]", said)
        assert set(range(12)) - set(survivors_in(tmp_path)[layer]) <= set(unused)
