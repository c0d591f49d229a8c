"""Ratios and sizes as budgets, and `compress --dry-run`, which shows them."""

import json
import re

import pytest
from support.checkpoints import random_rows, tensors_of, write_ids
from support.cli import refused, winnow
from support.experiments import Run, refused_config
from support.paths import ORACLE, POCKET

DATA = ("--data", ORACLE / "evaluation.jsonl")


def dry_run(model, *flags, out):
    done = winnow("compress", model, *flags, "--dry-run", "--json", "--out", out)
    assert not out.exists()
    return json.loads(done.stdout) | {"said": done.stderr}


def shapes_in(summary):
    return [tuple(map(int, shape)) for shape in re.findall(r"(\d+) x (\d+)", summary["shape"])]


def bytes_of(folder):
    return sum(tensor.nbytes for tensor in tensors_of(folder).values())


@pytest.mark.parametrize(
    ("recipe", "flags", "keep", "fewer"),
    [
        ("ernie", ("--method", "random"), 7, 6),  # its router is of a wider type than the rest
        ("deepseek-v3", ("--method", "random"), 9, 6),  # in three groups
        ("gpt-oss", ("--method", "hc-smoe", "--layout", "compact"), 7, 6),
    ],
)
def test_a_size_gives_the_largest_checkpoint_within_it(
    random_model, recipe, flags, keep, fewer, tmp_path
):
    model, out = random_model(recipe), tmp_path / "out"
    flags += ("--data", write_ids(tmp_path / "rows.jsonl", random_rows([64] * 4)))
    winnow("compress", model, *flags, "--keep", keep, "--out", tmp_path / "kept")
    size = bytes_of(tmp_path / "kept")
    short = dry_run(model, *flags, "--size", f"{size - 1}B", out=out)
    assert short["shape"] == f"keeps {fewer} experts a layer" and short["bytes"] < size
    winnow("compress", model, *flags, "--size", f"{size}B", "--out", out)
    assert bytes_of(out) == size


@pytest.mark.parametrize("recipe", ["deepseek-v2", "llama4", "gpt-oss"])
def test_a_narrowed_size_is_known_beforehand(random_model, recipe, tmp_path):
    model, out = random_model(recipe), tmp_path / "out"
    data = ("--data", write_ids(tmp_path / "rows.jsonl", random_rows([64] * 4)))
    winnow("compress", model, "--method", "slim:experts=9,width=8", *data, "--out", tmp_path / "a")
    size = bytes_of(tmp_path / "a")
    flags = ("--method", "slim:width=8", *data, "--size")
    exact = dry_run(model, *flags, f"{size}B", out=out)
    assert (exact["shape"], exact["bytes"]) == ("keeps 9 experts a layer, of width 8", size)
    assert dry_run(model, *flags, f"{size - 1}B", out=out)["bytes"] < size


def test_each_shape_has_the_most_experts_that_the_ratio_allows(tmp_path):
    def shapes(options):
        flags = ("--method", f"slim:{options}", "--ratio", "50%", *DATA)
        return shapes_in(dry_run(POCKET, *flags, out=tmp_path / "out"))

    assert shapes("") == [(32, 32), (25, 40), (21, 48), (18, 56), (16, 64)]
    assert shapes("multiple_of=8") == [(32, 32), (24, 40), (16, 64)]
    assert shapes("width_multiple=16") == [(32, 32), (21, 48), (16, 64)]
    tight = dry_run(POCKET, "--method", "slim", "--size", "10.5MB", *DATA, out=tmp_path / "out")
    assert shapes_in(tight)[0] == (31, 32)  # 32 x 24 would leave a quarter of the room unused
    many = shapes("width_multiple=1")
    assert len(many) == 5 and all(experts == 16 * 64 // width for experts, width in many)


def test_an_awkward_width_is_warned_of(tmp_path):
    def said(width):
        flags = ("--method", f"slim:experts=24,width={width}", *DATA)
        return dry_run(POCKET, *flags, out=tmp_path / "out")["said"]

    assert "a multiple of 8 is safer" in said(36) and "warning" not in said(40)


def test_a_config_takes_sizes_beside_ratios_and_fixed_shapes(tmp_path):
    methods = ["reap", "slim:width=48", "slim:experts=24,width=32", "slim:experts=27,width=56"]
    config = {
        "model": POCKET,
        "calibration": {"data": DATA[1], "samples": 2},
        "compress": {"methods": methods, "ratios": 0.25, "sizes": "10 MB"},
        "evaluate": {"text": {"path": ORACLE / "calibration.jsonl", "samples": 2}},
    }
    run = Run(tmp_path, config)
    sized = [run.variants[f"{name}-10MB"] for name in ("reap", "slim_width=48")]
    assert len(run.variants) == 7 and sized[0]["ratio"] == sized[1]["ratio"]
    one_expert = 6 * (3 * 64 + 1) * 192 * 2
    assert all(10**7 - one_expert < variant["bytes"] <= 10**7 for variant in sized)
    assert run.variants["slim_experts=24_width=32"]["ratio"] == 1 - 24 * 32 / (32 * 64)
    assert run.variants["slim_experts=27_width=56"]["ratio"] == 0.25  # it removes 26%
    assert run.repeats_from_its_resolved_config()

    for compress, cause in [
        ({"methods": "reap", "sizes": 10}, "compress.sizes: '10' is not a size"),
        ({"methods": "reap", "sizes": ["10MB", "0.01GB"]}, "is listed twice"),
        ({"methods": "m-smoe", "sizes": "10MB", "save": "all"}, "'layout: compact'"),
        ({"methods": methods[2], "ratios": 0.5}, "has no use"),
    ]:
        assert cause in refused_config(tmp_path, config | {"compress": compress})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("reap", "--size", "20MB"), "take only 17.6 MB"),
        (("reap", "--size", "1MB"), "at its smallest, with 4 experts of width 64"),
        (("slim", "--size", "1MB"), "at its smallest, with 4 experts of width 8"),
        (("reap", "--size", "10"), "--size: '10' is not a size"),
        (("reap", "--size", "10MB", "--ratio", 0.5), "give one of"),
        (("m-smoe", "--size", "10MB"), "use --layout compact"),
        (("reap", "--keep", 16, "--weight", "none=1"), "unknown source"),
        (("reap", "--keep", 16, "--memory", "1MiB"), "would do"),
    ],
)
def test_a_dry_run_refuses_what_the_command_does(flags, cause, tmp_path):
    command = ("compress", POCKET, "--method", *flags, *DATA, "--out", tmp_path / "out")
    assert cause in refused(*command) and cause in refused(*command, "--dry-run")
    assert not list(tmp_path.iterdir())


def test_a_dry_run_prices_a_refit_of_a_plan(tmp_path):
    winnow("compress", POCKET, "--method", "random", "--keep", 8, "--out", tmp_path / "pruned")
    plan = tmp_path / "pruned/winnow-plan.json"
    summary = dry_run(POCKET, "--plan", plan, "--refit", *DATA, out=tmp_path / "out")
    assert summary["method"].startswith("random") and summary["bytes"] == bytes_of(
        tmp_path / "pruned"
    )
    assert summary["disk_bytes"] > summary["bytes"] and summary["memory_bytes"] > 0


def test_self_answers_the_broad_prompts_by_name(tmp_path):
    flags = ("--method", "reap", "--keep", 16, "--data", "self:broad", "self")
    broad, plain = dry_run(POCKET, *flags, out=tmp_path / "out")["data"]
    assert broad.startswith("self-broad (128 sequences") and plain.startswith("self (64 seq")
    command = ("calibrate", POCKET, "--data", "self:braod", "--out", tmp_path / "out")
    assert "did you mean 'broad'" in refused(*command)

    config = {
        "model": POCKET,
        "calibration": {"data": "self:broad", "samples": 2, "max_length": 160},
        "compress": {"methods": "reap", "ratios": 0.5},
        "evaluate": {"text": {"path": DATA[1], "samples": 1}},
    }
    run = Run(tmp_path, config)
    assert (run.out / "data/calibration/self-broad.jsonl").read_text().count("\n") == 2
    assert run.repeats_from_its_resolved_config()


def test_a_rounded_count_is_reported_at_its_real_share_and_a_grid_shows_its_option(tmp_path):
    config = {
        "model": POCKET,
        "compress": {"methods": {"name": "random", "multiple_of": [0, 8]}, "ratios": 0.35},
        "evaluate": {"text": {"path": ORACLE / "calibration.jsonl", "samples": 2}},
    }
    run = Run(tmp_path, config)
    assert [(p["removed"], p["winner"], p["outcome"]) for p in run.results["verdict"]] == [
        (8 / 32, "random_multiple_of=8-35", "unopposed"),
        (11 / 32, "random-35", "unopposed"),
    ]
    assert "random-35 multiple_of=0" in run.printed
    table = (run.out / "tables/kl-calibration.tex").read_text()
    assert r"0\% & 25\% & 34.4\%" in table and r"random multiple\_of=0 & -- & -- &" in table
