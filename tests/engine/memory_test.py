"""--memory as a limit on the process's peak resident size, which changes no result."""

import filecmp
import json
import re
import shutil

import pytest
import torch
from safetensors.torch import load_file
from support.checkpoints import our_logits, random_rows, write_ids
from support.cli import read_rows, refused, winnow
from support.experiments import write_config
from support.large_models import VOCABULARY, peak_of, save_large
from support.paths import ORACLE, POCKET, ROOT
from support.recipes import MOE_RECIPES

MIB = 1 << 20


def least_memory(model):
    """It includes the process itself, and with --memory that is one of build/winnow."""
    printed = winnow("inspect", model, "--json", "--memory", "1TiB").stdout
    return json.loads(printed)["least_memory_bytes"]


def rows_file(path, lengths):
    return write_ids(path, random_rows(lengths, VOCABULARY))


@pytest.mark.parametrize("name", MOE_RECIPES)
def test_an_expert_and_a_few_tokens_at_a_time_give_the_same_logits(random_model, name, device):
    folder, rows = random_model(name), random_rows([96, 1, 5, 33])
    in_blocks = our_logits(folder, rows, device=device, least_memory=True)
    torch.testing.assert_close(
        in_blocks, our_logits(folder, rows, device=device), atol=2e-5, rtol=0
    )


def test_the_peak_grows_with_neither_the_layers_nor_the_data(tmp_path):
    def peak(layers, batches):
        model = tmp_path / f"model-{layers}"
        if not model.exists():
            save_large(model, layers, experts=64, width=512, hollow=True)  # 100 MB a layer
        data = rows_file(tmp_path / "rows.jsonl", [256] * 4 * batches)
        flags = ("--data", data, "--out", tmp_path / "statistics", "--force", "--for", "reap")
        return peak_of("calibrate", model, *flags, "--memory", "1536MiB")[0]

    peaks = {case: peak(*case) for case in [(4, 1), (40, 1), (4, 10)]}
    print({case: f"{peak / MIB:.0f} MiB" for case, peak in peaks.items()})
    assert max(peaks.values()) < min(1.1 * min(peaks.values()), 1536 * MIB)


class Twice:
    """Runs commands without a limit and under one, each side into a folder of its own."""

    def __init__(self, folder, limit):
        self.free, self.bound, self.limit = folder / "free", folder / "bound", limit

    def run(self, out, *args):
        """An argument "{}/NAME" is that side's own earlier output."""

        def side(folder, *flags):
            own = [str(arg).format(folder) for arg in args]
            return peak_of(*own, "--out", folder / out, *flags)

        free, _ = side(self.free)
        bound, messages = side(self.bound, "--memory", f"{self.limit}B")
        print(
            f"{out}: {bound / MIB:.0f} MiB under {self.limit / MIB:.0f}; {free / MIB:.0f} without"
        )
        assert bound < self.limit, out
        return self.free / out, self.bound / out, messages

    def calibrate_prune_and_score(self, model, calibration, evaluation, *methods):
        flags = ("--data", calibration, "--for", "reap", *methods)
        free, bound, _ = self.run("statistics", "calibrate", model, *flags)
        free, bound = load_file(free), load_file(bound)
        for key in free:  # sums of float32 sums, over batches that differ
            scale = free[key].abs().max()
            assert (free[key] - bound[key]).abs().max() <= (
                1e-5 if "dense" in key else 1e-12
            ) * scale
        flags = ("--method", "reap", "--ratio", 0.25, "--stats", "{}/statistics")
        self.same_files(*self.run("pruned", "compress", model, *flags)[:2])
        flags = ("--data", evaluation, "--reference", model)
        free, bound, _ = self.run("scores", "score", "{}/pruned", *flags)
        assert read_rows(free) == read_rows(bound)
        assert read_rows(free)[0]["kl"] > 0

    @staticmethod
    def same_files(free, bound):
        names = [path.name for path in free.glob("*.safetensors")]
        assert names and filecmp.cmpfiles(free, bound, names, shallow=False)[0] == names


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # pytest would keep the gigabytes


def test_a_layer_that_is_larger_than_the_limit(scratch):
    limit = least_memory(save_large(scratch / "small", 1, 2, 1024)) + 128 * MIB
    experts = (limit // (3 * MIB) // 8 + 1) * 8
    model = save_large(scratch / "model", 1, experts, 1024)
    assert (model / "model.safetensors").stat().st_size > limit
    data, twice = rows_file(scratch / "rows.jsonl", [300, 64, 700] * 2), Twice(scratch, limit)
    twice.calibrate_prune_and_score(model, data, data, "hc-smoe:max_tokens=8")

    flags = ("--method", "hc-smoe:max_tokens=8", "--keep", 8, "--layout", "compact")
    merged = twice.run("merged", "compress", model, *flags, "--stats", twice.free / "statistics")
    twice.same_files(*merged[:2])
    flags = ("--prompts", data, "--max-new-tokens", 3)
    free, bound, messages = twice.run("answers", "generate", model, *flags)
    assert read_rows(free) == read_rows(bound)
    assert "slow" in messages.split("generating:")[0]


def test_a_refit_caps_its_tokens_and_fits_blocks_of_experts(scratch):
    model = save_large(scratch / "model", 1, 32, 1024)
    limit = least_memory(model) + 128 * MIB
    flags = (
        "--method",
        "random",
        "--keep",
        24,
        "--data",
        rows_file(scratch / "rows.jsonl", [512] * 24),
    )
    flags += ("--refit", "--refit-epochs", 1, "--memory", f"{limit}B", "--out", scratch / "out")
    peak, messages = peak_of("compress", model, *flags)
    refit = json.loads((scratch / "out/winnow-plan.json").read_text())["refit"]
    print(f"{peak / MIB:.0f} MiB under {limit / MIB:.0f}: {refit}")
    assert peak < limit
    assert "lets refit use only" in messages and refit["experts_at_once"] < 24
    assert "leaves the router as it is" in messages
    ((before, after),) = refit["held_out_errors"]
    assert after < 0.9 * before


def test_slim_narrows_a_layer_that_is_larger_than_the_limit(scratch):
    limit = least_memory(save_large(scratch / "small", 1, 2, 256)) + 128 * MIB
    experts = (limit // (3 * MIB // 4) // 8 + 1) * 8
    model = save_large(scratch / "model", 1, experts, 256)
    assert (model / "model.safetensors").stat().st_size > limit
    flags = ("--method", f"slim:experts={experts},width=224,criterion=random")
    flags += ("--data", rows_file(scratch / "rows.jsonl", [256] * 2), "--memory", f"{limit}B")
    assert peak_of("compress", model, *flags, "--out", scratch / "out")[0] < limit


@pytest.mark.parametrize("name", ["refit", "slim", "reference", "run"])
def test_the_amount_that_a_refusal_advises_does_for_every_step(name, scratch):
    """In each case a later step needs far more than the first one that is refused."""
    model = save_large(scratch / "model", 1, 2, 4096, hollow=True)
    data = rows_file(scratch / "rows.jsonl", [130, 130])
    config = {
        "model": model,
        "calibration": {"data": data},
        "compress": {"methods": "hc-smoe:max_tokens=8", "ratios": 0.5, "save": "all"},
        "evaluate": {"text": data},
    }
    refit = ("--method", "reap", "--keep", 1, "--refit", "--refit-epochs", 1)
    command = {
        "refit": ("compress", model, *refit, "--data", data),
        "slim": ("compress", model, "--method", "slim:experts=2,width=4000", "--data", data),
        "reference": ("score", model, "--reference", model, "--data", data),
        "run": ("run", write_config(scratch, config)),
    }[name] + ("--out", scratch / "out")
    (advised,) = re.findall(r"--memory (\d+)MiB would do", refused(*command, "--memory", "1MiB"))
    assert peak_of(*command, "--memory", f"{advised}MiB")[0] < int(advised) * MIB


def test_the_limit_holds_in_bfloat16(tmp_path):
    limit = least_memory(POCKET) + 32 * MIB
    flags = ("--data", ORACLE / "calibration.jsonl", "--for", "reap", "--dtype", "bfloat16")
    assert (
        peak_of("calibrate", POCKET, *flags, "--memory", f"{limit}B", "--out", tmp_path / "out")[0]
        < limit
    )


def test_a_sequence_of_16384_tokens(scratch):
    model = save_large(scratch / "model", 1, 8, 64)
    flags = ("--data", rows_file(scratch / "row.jsonl", [16_384]), "--max-length", 16_384)
    # One head's scores alone would take 1 GiB.
    limit = least_memory(model) + 512 * MIB
    command = ("calibrate", model, *flags, "--out", scratch / "statistics", "--for", "reap")
    message = refused(*command, "--memory", f"{limit - 400 * MIB}B")
    assert "sequence of 16384 tokens" in message and message.count("\n") == 1
    assert peak_of(*command, "--memory", f"{limit}B")[0] < limit
    assert load_file(scratch / "statistics")["0/count/sum"].sum() == 16_384


@pytest.mark.slow
def test_granite(scratch):
    name = "ibm-granite/granite-3.1-1b-a400m-instruct"
    rows = random_rows([256] * 40, vocabulary=49_152)
    calibration = write_ids(scratch / "calibration.jsonl", rows[:32])
    evaluation = ROOT / "experiments/configs/data/prompts.jsonl"
    Twice(scratch, 1536 * MIB).calibrate_prune_and_score(name, calibration, evaluation)
