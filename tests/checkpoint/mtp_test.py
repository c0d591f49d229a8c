"""Keeping the block for multi-token prediction, against support/mtp.py's way of running it."""

import functools
import json
import re

import pytest
import torch
from safetensors.torch import load_file
from support.checkpoints import random_rows, tensors_of, write_ids
from support.cli import edit_json, refused, winnow
from support.experiments import Run
from support.mtp import STYLES, Drafter, save_with_mtp, text_of
from support.quantized import assert_same_bytes, config_of, save_twin

ROWS = random_rows([60, 33, 90, 2, 75] * 2)
DRAFTS = sum(len(ids) - 1 for ids in ROWS)
HALF = ("--method", "reap", "--keep", 6)


@pytest.fixture(scope="module")
def with_mtp(random_model, tmp_path_factory):
    return functools.cache(
        lambda name: save_with_mtp(name, random_model(name), tmp_path_factory.mktemp(name))
    )


@pytest.fixture
def data(tmp_path):
    return "--data", write_ids(tmp_path / "rows.jsonl", ROWS)


def block_of(folder):
    tensors = tensors_of(folder)
    block = r"^mtp" if any(key.startswith("mtp") for key in tensors) else r"layers\.3\.|\.mtp_"
    return {key: t for key, t in tensors.items() if re.search(block, key)}


def plan_of(folder):
    return json.loads((folder / "winnow-plan.json").read_text())


def forecast(*arguments):
    summary = json.loads(winnow("compress", *arguments, "--dry-run", "--json").stdout)
    return summary["multi_token_prediction"]


def drafter(name, source, folder, scratch):
    return Drafter(name, folder, source.parent / "small", scratch)


@pytest.mark.parametrize("name", STYLES)
def test_it_is_calibrated_cut_and_measured(with_mtp, name, data, tmp_path):
    source, out = with_mtp(name), tmp_path / "out"
    summary = json.loads(winnow("compress", source, *HALF, *data, "--out", out, "--json").stdout)
    before, seen = drafter(name, source, source, tmp_path / "before").run(ROWS)
    after, _ = drafter(name, source, out, tmp_path / "after").run(ROWS)

    groups = text_of(config_of(source)).get("n_group", 1)
    added = sum(row.gated_norms.sum(0) for row in seen).view(groups, -1)
    best = added.topk(6 // groups).indices + torch.arange(0, 12, 12 // groups)[:, None]
    assert plan_of(out)["mtp"] == {"experts": sorted(best.flatten().tolist())}
    assert before > DRAFTS / 10
    expected = {"before": before / DRAFTS, "after": after / DRAFTS, "tokens": DRAFTS}
    assert summary["mtp_agreement"] == pytest.approx(expected)
    assert summary["further_mtp_bytes"] == sum(t.nbytes for t in block_of(out).values())
    assert f"{after / DRAFTS:.1%} of its drafts" in (out / "README.md").read_text()
    assert text_of(config_of(out))["num_nextn_predict_layers"] == 1
    index = json.loads((out / "model.safetensors.index.json").read_text())
    assert index["metadata"]["total_size"] == sum(t.nbytes for t in tensors_of(out).values())


def test_statistics_and_a_plan_each_keep_it_without_data(with_mtp, data, tmp_path):
    name, statistics = "deepseek-v3.2", tmp_path / "statistics"
    source = with_mtp(name)
    winnow("calibrate", source, *data, "--for", "reap", "--out", statistics)
    _, seen = drafter(name, source, source, tmp_path / "oracle").run(ROWS)
    added = sum(row.gated_norms.sum(0) for row in seen) / DRAFTS
    torch.testing.assert_close(load_file(statistics)["0/mtp/gated-norm"], added, rtol=1e-4, atol=0)

    first, second = tmp_path / "first", tmp_path / "second"
    winnow("compress", source, *HALF, "--stats", statistics, "--out", first)
    winnow("compress", source, "--plan", first / "winnow-plan.json", "--out", second)
    assert_same_bytes(block_of(second), block_of(first))
    for slot, expert in enumerate(plan_of(first)["mtp"]["experts"]):
        key = "model.layers.3.mlp.experts.%d.up_proj.weight"
        assert block_of(first)[key % slot].equal(block_of(source)[key % expert])

    edit_json(first / "winnow-plan.json", mtp={"experts": [0, 1, 4, 5, 8, 12]})
    message = refused(
        "compress", source, "--plan", first / "winnow-plan.json", "--out", tmp_path / "no"
    )
    assert "winnow-plan.json" in message and "'mtp'" in message and "no expert 12" in message


@pytest.mark.parametrize("name", ["deepseek-v3.2", "deepseek-v4"])
def test_it_is_narrowed_with_the_model(with_mtp, name, data, tmp_path):
    source, out = with_mtp(name), tmp_path / "out"
    method = "slim:experts=9,width=8,refit=true,refit_epochs=1"
    winnow("compress", source, "--method", method, *data, "--out", out)
    after, _ = drafter(name, source, out, tmp_path / "after").run(ROWS)
    assert plan_of(out)["mtp_agreement"]["after"] == pytest.approx(after / DRAFTS)

    original = drafter(name, source, source, tmp_path / "before")
    (experts,) = (m for key, m in original.block.named_modules() if key.endswith("mlp.experts"))
    _, seen = original.run(ROWS)
    plan = plan_of(out)["mtp"]
    for expert, neurons in zip(plan["experts"], plan["neurons"], strict=True):
        energies = 0
        for row in seen:
            activations = experts._apply_gate(row.inputs.float() @ experts.gate_up_proj[expert].T)
            energies += (activations * row.gates[:, expert, None]).square().sum(0)
        energies *= experts.down_proj[expert].square().sum(0)
        assert neurons == sorted(energies.topk(8).indices.tolist())


def test_a_merge_keeps_it_whole_and_an_option_drops_it(with_mtp, data, tmp_path):
    source = with_mtp("qwen3-next")
    config = {
        "model": source,
        "calibration": {"data": data[1]},
        "compress": {
            "methods": ["hc-smoe", "reap", "ean:drop_mtp=true"],
            "ratios": 0.5,
            "save": "all",
        },
        "evaluate": {"text": data[1]},
    }
    run = Run(tmp_path, config)
    merged, pruned, dropped = (run.out / "checkpoints" / name for name in list(run.variants)[1:])
    assert_same_bytes(block_of(merged), block_of(source))
    assert plan_of(merged)["mtp_agreement"]["before"] == plan_of(pruned)["mtp_agreement"]["before"]
    assert block_of(pruned)["mtp.layers.0.mlp.gate.weight"].shape == (6, 36)

    again = tmp_path / "again"
    winnow("compress", source, "--plan", pruned / "winnow-plan.json", "--drop-mtp", "--out", again)
    for folder in (dropped, again):
        assert block_of(folder) == {} and config_of(folder)["num_nextn_predict_layers"] == 0


def test_without_data_it_is_dropped_and_the_plan_can_get_it_back(with_mtp, data, tmp_path):
    source, dropped, kept = with_mtp("qwen3-next"), tmp_path / "dropped", tmp_path / "kept"
    flags = ("--method", "random", "--keep", 6, "--out", dropped)
    assert forecast(source, *flags).startswith("dropped")
    assert "--data" in winnow("compress", source, *flags).stderr
    assert block_of(dropped) == {}

    flags = ("--plan", dropped / "winnow-plan.json", "--out", kept)
    assert forecast(source, *flags).startswith("dropped")
    assert forecast(source, *flags, *data) == "kept"
    winnow("compress", source, *flags, *data)
    assert block_of(kept)["mtp.layers.0.mlp.gate.weight"].shape == (6, 36)


def test_a_short_source_is_enough(with_mtp, data, tmp_path):
    short, out = write_ids(tmp_path / "short.jsonl", [[5, 6, 7], [8]]), tmp_path / "out"
    winnow("compress", with_mtp("qwen3-next"), *HALF, *data, short, "--out", out)
    assert plan_of(out)["mtp_agreement"]["tokens"] == DRAFTS + 2


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"mtp.fc.weight": None}, "tensor mtp.fc.weight is missing"),
        ({"mtp.layers.0.self_attn.q_proj.weight": None}, "tensor mtp.layers.0.self_attn.q_proj"),
        ({"mtp.fc.weight": torch.full((36, 72), torch.nan)}, "prediction could not be run"),
    ],
)
def test_a_bad_block_costs_only_the_block(with_mtp, changes, told, data, tmp_path):
    whole, out = with_mtp("qwen3-next"), tmp_path / "out"
    tensors = {key: t for key, t in (tensors_of(whole) | changes).items() if t is not None}
    source = save_twin(tmp_path / "source", config_of(whole), tensors)
    assert told in winnow("compress", source, *HALF, *data, "--out", out).stderr
    assert block_of(out) == {} and config_of(out)["num_experts"] == 6
    asked = winnow("compress", source, *HALF, *data, "--drop-mtp", "--out", tmp_path / "asked")
    assert "running" not in asked.stderr and told not in asked.stderr


def test_a_dense_block_is_kept_as_it_is(random_model, tmp_path):
    model, out = random_model("ernie"), tmp_path / "out"
    tensors = tensors_of(model)
    block = {
        key.replace("layers.0", "mtp_block.0"): t
        for key, t in tensors.items()
        if "layers.0." in key
    } | {"model.mtp_linear_proj.0.weight": torch.ones(36, 72)}
    config = config_of(model) | {"num_nextn_predict_layers": 1}
    source = save_twin(tmp_path / "source", config, tensors | block)
    winnow("compress", source, "--method", "random", "--keep", 6, "--out", out)
    assert_same_bytes({k: t for k, t in tensors_of(out).items() if ".mtp_" in k}, block)
    assert config_of(out)["num_nextn_predict_layers"] == 1
