"""Several processes give what one gives."""

import json

import pytest
import torch
from safetensors.torch import load_file
from support.checkpoints import random_rows, write_ids
from support.cli import output_rows, read_rows, require, winnow, write_rows
from support.experiments import Run, figures
from support.jobs import as_slurm, together, torchrun
from support.paths import ORACLE, POCKET

DATA = ORACLE / "calibration.jsonl"


def assert_same_statistics(ours, theirs):
    torch.testing.assert_close(load_file(ours), load_file(theirs), rtol=1e-10, atol=1e-9)


@pytest.mark.parametrize("ranks", [2, 3])
def test_statistics_are_those_of_one_process(ranks, tmp_path):
    # Five batches, and a source of one, which leaves ranks idle.
    uneven = write_ids(tmp_path / "uneven.jsonl", random_rows([300, 17, 512, 211] * 4 + [90]))
    tiny = write_ids(tmp_path / "tiny.jsonl", random_rows([40]))
    command = ("calibrate", POCKET, "--data", uneven, tiny, "--json")
    alone = winnow(*command, "--out", tmp_path / "alone")
    job = together(ranks, *command, "--out", tmp_path / "shared", style=as_slurm)
    assert_same_statistics(tmp_path / "shared", tmp_path / "alone")
    assert job.stdout.replace("shared", "alone") == alone.stdout
    assert job.stderr.count("of uneven: done") == 1 and job.stderr.count("warning") <= 1


def test_ranks_with_different_memory_score_the_rows_in_order(tmp_path):
    data = write_ids(tmp_path / "rows.jsonl", random_rows([1, 300, 17, 512, 2, 211] * 4))
    command = ("score", POCKET, "--data", data, "--reference", POCKET, "--per-token")
    alone = output_rows(tmp_path / "alone", *command)
    together(
        3,
        *command,
        "--out",
        tmp_path / "shared",
        own=lambda rank: ("--memory", "800MiB") if rank == 1 else (),
    )
    assert read_rows(tmp_path / "shared") == alone


@pytest.mark.parametrize("prompts", [2, 11])
def test_sampled_completions_are_those_of_one_process(prompts, tmp_path):
    command = ("generate", POCKET, "--prompts", ORACLE / "prompts.jsonl", "--first", prompts)
    command += ("--temperature", 1, "--max-new-tokens", 32, "--batch", 2)
    alone = output_rows(tmp_path / "alone", *command)
    together(3, *command, "--out", tmp_path / "shared", env={"WINNOW_SAVE_SECONDS": 0})
    assert read_rows(tmp_path / "shared") == alone
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alone", "shared"]


@pytest.mark.parametrize(
    ("ranks", "method", "lengths"),
    [(2, "m-smoe", None), (3, "reap", None), (3, "random", [500])],
    ids=["merged", "pruned", "idle"],
)
def test_a_refit_is_as_good_as_that_of_one_process(ranks, method, lengths, tmp_path):
    data = (DATA, "--samples", 11)
    if lengths:
        data = (write_ids(tmp_path / "rows.jsonl", random_rows(lengths)),)
    command = ("compress", POCKET, "--method", method, "--keep", 16, "--data", *data)
    command += ("--refit", "--refit-epochs", 2)
    winnow(*command, "--out", tmp_path / "alone")
    together(ranks, *command, "--out", tmp_path / "shared")

    def kl(name):
        flags = ("--data", ORACLE / "evaluation.jsonl", "--reference", POCKET, "--json")
        done = winnow("score", tmp_path / name, *flags, "--out", tmp_path / f"{name}.jsonl")
        return json.loads(done.stdout)["kl"]

    ours, theirs = (
        json.loads((tmp_path / name / "winnow-plan.json").read_text())["refit"]
        for name in ("shared", "alone")
    )
    assert ours["held_out_errors"][0] == pytest.approx(theirs["held_out_errors"][0], rel=0.01)
    assert ours["tokens"] == theirs["tokens"] and 0 not in ours["unchanged_layers"]
    assert kl("shared") == pytest.approx(kl("alone"), rel=0.05)
    assert not list(tmp_path.glob(".winnow-*"))


def test_a_run_under_torchrun_is_that_of_one_process(tmp_path):
    items = [
        {"question": f"x = {i}\n" * 30, "choices": ["x", "def"], "answer": 0} for i in range(9)
    ]
    config = {
        "model": POCKET,
        "date": "2026-01-01",
        "calibration": {"data": [{"path": "self", "max_length": 64}, DATA], "samples": 13},
        "compress": {"methods": ["auto:max_tokens=256", "hc-smoe"], "ratios": 0.5, "save": "auto"},
        "evaluate": {
            "prompts": {"path": ORACLE / "prompts.jsonl", "samples": 7},
            "max_new_tokens": 16,
            "text": ORACLE / "evaluation.jsonl",
            "choices": write_rows(tmp_path / "items.jsonl", items),
        },
    }
    alone, out = Run(tmp_path, config), tmp_path / "shared"
    done = torchrun(3, "run", tmp_path / "x.yaml", "--out", out)
    assert done.stdout.replace(str(out), str(alone.out)) == alone.printed
    for ours in json.loads((out / "results.json").read_text())["variants"]:
        theirs = alone.variants[ours["name"]]
        assert ours.get("groups") == theirs.get("groups")
        for source in theirs["metrics"]:
            assert figures(ours, source) == pytest.approx(figures(theirs, source), rel=1e-6)
    listings = [{path.relative_to(one) for path in one.rglob("*")} for one in (out, alone.out)]
    assert listings[0] == listings[1]

    # Stages are reused whatever the number of ranks.
    together(2, "run", tmp_path / "x.yaml", "--out", alone.out)
    timings = json.loads((alone.out / "results.json").read_text())["timings"]
    assert all(timing["reused"] for timing in timings)


def test_a_command_with_nothing_to_share_is_done_once():
    assert together(2, "methods").stdout == winnow("methods").stdout


def test_a_script_under_torchrun_may_hold_several_commands():
    script = ("sh", "-ec", '"$@"; [ "$RANK" = 1 ] || sleep 1; "$@"', "script")
    assert torchrun(2, "methods", through=script).stdout == 2 * winnow("methods").stdout


def test_the_gpus_of_a_host_give_the_statistics_of_one(tmp_path):
    device = require("cuda")
    command = ("calibrate", POCKET, "--data", DATA, "--device", device, "--dtype", "float32")
    winnow(*command, "--out", tmp_path / "alone")
    torchrun(max(1, torch.cuda.device_count()), *command, "--out", tmp_path / "shared")
    assert_same_statistics(tmp_path / "shared", tmp_path / "alone")
