"""How `make bench-targets` turns timings into verdicts."""

import pytest

from bench.results import WINNOW, KernelTiming, Results
from bench.targets.commands import estimated_seconds
from bench.targets.kernels import judge_calibration, judge_scoring


def figures(judge, *timings):
    return [(t.measured, t.verdict) for t in judge(Results({}, kernels=list(timings)))]


def test_scoring_is_set_against_the_bare_product_and_the_best_peer():
    assert figures(
        judge_scoring,
        KernelTiming("score/8", WINNOW, 17, 1e-6, extra_device_bytes=64 << 20),
        KernelTiming("score/8", "PyTorch, product alone", 16),
        KernelTiming("score/8", "PyTorch eager", 34, 1e-3),
        KernelTiming("score/8", "torch.compile", 8.5, 0.0),
        KernelTiming("tiled-score/8", WINNOW, 1, 1e-6),
        KernelTiming("compare/8", WINNOW, 40, 1e-6, extra_device_bytes=900 << 20),
    ) == [(17 / 16, "met"), (64, "missed"), (2, "missed"), (None, "not measured"), (900, "met")]


def test_calibration_is_set_against_transformers():
    assert figures(
        judge_calibration,
        KernelTiming("layer/8", WINNOW, 0.25),
        KernelTiming("layer-step/8", WINNOW, 9),
        KernelTiming("layer/8", "transformers, no statistics", 0.5),
        KernelTiming("merging-layer/8", WINNOW, 1 / 32),
    ) == [(2, "missed"), (31.25, "met")]


@pytest.mark.parametrize(("text", "seconds"), [("8s", 8), ("3m05s", 185), ("1h20m", 4800)])
def test_a_dry_runs_time_is_read(text, seconds):
    assert estimated_seconds(f"disk         about 2 MB\ntime         roughly {text}\n") == seconds
