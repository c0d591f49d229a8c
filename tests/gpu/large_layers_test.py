"""Eight layers of Qwen3-30B-A3B's size, with random weights.

A tiny model's kernels finish too soon to show a race between streams, and take too little memory to
strain a plan. A rehearsal has tiny layers on the CPU, so it cannot check what the GPU holds.
"""

import re
import warnings

import pytest
import torch
import winnow_internals
import winnow_moe as winnow
from support.cli import require
from support.paths import BUILD
from support.python_plugins import own_registrations

from bench.checkpoint import random_checkpoint
from bench.options import parse_options
from bench.run import start_run
from bench.workload import random_ids

pytestmark = pytest.mark.gpu

GIB = 1 << 30
STREAMED = 11 * GIB  # holds two layers and a whole batch, but not all eight layers
RESIDENT = 20 * GIB


class Large:
    def __init__(self, device):
        self.device, self.on_gpu = device, device == "cuda"
        model = "qwen3-30b-a3b" if self.on_gpu else "pocket-moe"
        flags = ["--build", str(BUILD), "--device", device, "--model", model, "--layers", "8"]
        options = parse_options(flags)
        self.shape, runtime, _ = start_run(options, "")
        self.folder = random_checkpoint(options, self.shape, runtime)  # the benchmarks share it

    def rows(self, count, length=None):
        return random_ids("large", count, length or self.shape.positions, self.shape.vocabulary)

    def watch(self, work):
        """The result of `work`, and the most bytes of tensors that it had on the GPU."""
        if not self.on_gpu:
            return work(), None
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        return work(), torch.cuda.max_memory_allocated() - before


@pytest.fixture(scope="module")
def large():
    return Large(require("cuda"))


class Dawdling(winnow.Statistic):
    """Keeps the GPU busy, without waiting for it, for longer than a layer takes to upload."""

    def observe(self, batch):
        if batch.input.is_cuda:
            torch.cuda._sleep(300_000_000)  # cycles
        return batch.router_logits.new_zeros(batch.router_logits.shape[1])


class DawdlingPrune(winnow.Prune):
    statistics = ["dawdling"]

    def saliency(self, layer, budget):
        return layer.get("dawdling")


@pytest.fixture
def dawdle():
    with own_registrations():
        winnow.register("dawdling")(Dawdling)
        winnow.register("dawdle")(DawdlingPrune)
        yield "dawdle"


def test_streamed_results_equal_resident_ones_five_times_over(large, dawdle):
    """In scoring, the kernels catch up with the uploads, and could read weights that have not come.
    In this calibration they fall behind, and an upload could overwrite weights that they need."""
    rows = large.rows(2 * large.shape.tokens // large.shape.positions)

    def results(memory):
        model = winnow.load(large.folder, device=large.device, memory=f"{memory}B", quiet=True)
        methods = ["reap", dawdle]
        statistics = winnow.calibrate(model, rows, methods=methods, max_length=len(rows[0]))
        scores = winnow.score(model, rows, per_token=True).per_token
        return statistics["count"], statistics["gated-norm"], torch.cat(scores["log_prob"])

    expected, peak = large.watch(lambda: results(RESIDENT))
    layers = 2 * (large.shape.parameters - 2 * large.shape.hidden * large.shape.vocabulary)
    assert peak is None or peak > layers, "the layers did not stay"
    for _ in range(5):
        found, peak = large.watch(lambda: results(STREAMED))
        torch.testing.assert_close(found, expected, atol=0, rtol=0)
        assert peak is None or peak < layers, "the layers did not stream"
    assert winnow_internals.kernel_fallbacks() == []


def test_a_sweep_stays_within_its_plan_with_graphs_throughout(large, tmp_path):
    new_tokens, ratios = 16, [0.25, 0.5, 0.75]
    config = {
        "model": str(large.folder),
        "calibration": {"data": large.rows(8), "max_length": large.shape.positions},
        "compress": {"methods": "reap", "ratios": ratios},
        "evaluate": {
            "prompts": large.rows(large.shape.rows, length=32),
            "max_new_tokens": new_tokens,
            "text": large.rows(8),
        },
    }
    settings = {"out": tmp_path / "run", "device": large.device, "memory": f"{RESIDENT}B"}
    estimate = winnow.dry_run(config, **settings)
    number, unit = re.search(r"^memory +about ([\d.]+) ([MG])B", estimate, re.M).groups()
    planned = float(number) * {"M": 1e6, "G": 1e9}[unit]

    replays = winnow_internals.graph_replays()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(device memory|CUDA graph|its check|is slow)")
        results, peak = large.watch(lambda: winnow.run(config, quiet=True, **settings))
    replays = winnow_internals.graph_replays() - replays
    print(f"{peak} bytes at the peak, of {planned:.0f} planned; {replays} steps were graphs")
    assert results.json["kernel_fallbacks"] == []
    assert len(results.json["variants"]) == 1 + len(ratios)
    if large.on_gpu:
        assert peak <= planned <= RESIDENT
        assert torch.cuda.max_memory_reserved() <= RESIDENT / 0.95  # what the default leaves free
        assert replays >= (1 + len(ratios)) * (new_tokens - 1)  # the first step reads the prompts
