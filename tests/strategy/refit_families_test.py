"""Refit in the families whose experts do not simply add to one residual stream."""

import json

import pytest
import torch
from support.checkpoints import load, our_logits, random_rows, their_logits, write_ids
from support.cli import winnow

ROWS = random_rows([64] * 48)
HELD_OUT = random_rows([64] * 4, seed=1)


@pytest.mark.parametrize("name", ["gemma4", "deepseek-v4", "qwen4", "nemotron-latent", "glm-dsa"])
def test_it_brings_the_model_nearer_to_the_original(random_model, name, tmp_path):
    source, pruned, fitted = random_model(name), tmp_path / "pruned", tmp_path / "fitted"
    winnow("compress", source, "--method", "random", "--keep", 6, "--out", pruned)
    flags = ("--refit", "--data", write_ids(tmp_path / "rows.jsonl", ROWS), "--refit-sampled", 0)
    winnow("compress", source, "--plan", pruned / "winnow-plan.json", *flags, "--out", fitted)
    assert json.loads((fitted / "winnow-plan.json").read_text())["refit"]["unchanged_layers"] == []

    logits = their_logits(load(fitted), HELD_OUT)
    planned = our_logits(source, HELD_OUT, fitted / "winnow-plan.json")
    torch.testing.assert_close(planned, logits, atol=1e-4, rtol=0)
    original = our_logits(source, HELD_OUT)
    assert (logits - original).norm() < (our_logits(pruned, HELD_OUT) - original).norm()
