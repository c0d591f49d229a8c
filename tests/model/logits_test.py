"""The decoder against transformers."""

import pytest
import torch
from support.checkpoints import RECIPES, load, our_logits, random_rows, their_logits
from support.cli import read_rows
from support.paths import ORACLE, POCKET

LENGTHS = [17, 1, 96, 5, 5, 5, 33]


@pytest.mark.parametrize("kernels", ["tuned", "plain"])
@pytest.mark.parametrize("name", RECIPES)
def test_random_checkpoint(random_model, name, kernels, device):
    folder, rows = random_model(name), random_rows(LENGTHS)
    ours = our_logits(folder, rows, device=device, kernels=kernels)
    torch.testing.assert_close(ours, their_logits(load(folder), rows), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", RECIPES)
def test_random_checkpoint_through_the_gpu_kernels_on_the_host(random_model, name):
    folder, rows = random_model(name), random_rows([17, 1, 5, 5])
    ours = our_logits(folder, rows, device="emulated")
    torch.testing.assert_close(ours, their_logits(load(folder), rows), atol=1e-4, rtol=0)


def pocket_rows():
    rows = [row["input_ids"] for row in read_rows(ORACLE / "evaluation.jsonl")]
    return [rows[0] + rows[1], *(ids[: 256 - 30 * i] for i, ids in enumerate(rows[2:10]))]


def test_pocket_moe(device):
    rows = pocket_rows()
    ours = our_logits(POCKET, rows, device=device)
    torch.testing.assert_close(ours, their_logits(load(POCKET), rows), atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_is_as_close_to_float32_as_transformers_is(dtype, device):
    rows = pocket_rows()[1:3]
    exact = their_logits(load(POCKET), rows)
    theirs = their_logits(load(POCKET, getattr(torch, dtype)), rows)
    ours = our_logits(POCKET, rows, device=device, dtype=dtype)
    assert 0 < (ours - exact).abs().median() < 1.5 * (theirs - exact).abs().median()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ibm-granite/granite-3.1-1b-a400m-instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_released_model(name, device):
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    folder = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
    texts = ["def mean(values):\n    return sum(values) / len(values)\n", "The Moon orbits"]
    rows = AutoTokenizer.from_pretrained(folder)(texts).input_ids
    theirs = their_logits(load(folder), rows)
    # These logits reach 40, so the bound is on the scale of the largest.
    bound = 1e-5 * theirs.abs().max()
    assert (our_logits(folder, rows, device=device) - theirs).abs().max() < bound
