"""What the tuned kernels lose in a 16-bit type, beside what the plain forms lose."""

import pytest
import torch
import winnow_internals
import winnow_moe as winnow
from support.cli import read_rows
from support.paths import ORACLE, POCKET


def measure(device, dtype, kernels, rows):
    model = winnow.load(POCKET, device=device, dtype=dtype, kernels=kernels, quiet=True)
    pruned = winnow.compress(model, "random", ratio=0.25)
    compared = winnow.score(pruned, rows, reference=model, per_token=True).per_token
    statistics = winnow.calibrate(model, rows, methods=["reap", "hc-smoe"])
    return {
        "log_prob": torch.cat(winnow.score(model, rows, per_token=True).per_token["log_prob"]),
        "kl": torch.cat(compared["kl"]),
        "jsd": torch.cat(compared["jsd"]),
        "gated-norm": statistics["gated-norm"],
        "dense-output": statistics["dense-output"],
    }


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_the_tuned_error_is_at_most_twice_the_plain_one(dtype, device):
    count = 16 if device == "cuda" else 2  # a CPU may have no instructions for these types
    rows = [row["input_ids"] for row in read_rows(ORACLE / "evaluation.jsonl")[:count]]
    exact = measure(device, "float32", "plain", rows)
    tuned, plain = (measure(device, dtype, kernels, rows) for kernels in ("tuned", "plain"))
    assert winnow_internals.kernel_fallbacks() == []
    for key, expected in exact.items():
        ours, theirs = ((found[key] - expected).abs().mean().item() for found in (tuned, plain))
        print(f"{key}: the mean error is {ours:.3g} tuned, and {theirs:.3g} plain")
        assert 0 < ours <= 2 * theirs, key
