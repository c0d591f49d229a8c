"""The backward walk against transformers' autograd."""

import pytest
import torch
import winnow_moe as winnow
from support.checkpoints import load, random_rows
from support.cli import read_rows
from support.gradients import their_gradients
from support.in_process import EXACT
from support.paths import ORACLE, POCKET
from support.recipes import MOE_RECIPES


class Enough(Exception):
    """Ends a strategy that makes no plan."""


def our_gradients(folder, rows, dtype="float32"):
    """For each row, a list as their_gradients() gives it."""
    found = [[] for _ in rows]

    def keep(index, row, gradients):
        parts = [expert.parts() for expert in gradients.experts]
        stacked = {name: torch.stack([part[name] for part in parts]) for name in parts[0]}
        found[row].insert(0, stacked | {"router": gradients.router.clone()})

    @winnow.register("gradients")
    class Gradients(winnow.Strategy):
        def make(self, layers, budget):
            winnow.ModelRunner(layers).gradients(winnow.Sample(rows), keep)
            raise Enough

    try:
        with pytest.raises(Enough):
            winnow.compress(winnow.load(folder, **EXACT | {"dtype": dtype}), Gradients, ratio=0.5)
    finally:
        winnow.unregister(Gradients)
    return found


def relative_errors(ours, theirs):
    errors = []
    for our_layer, their_layer in zip(ours, theirs, strict=True):
        assert our_layer.keys() == their_layer.keys()
        errors += [(our_layer[k] - t).norm() / t.norm() for k, t in their_layer.items()]
    return torch.stack(errors)


def assert_same_gradients(folder, rows):
    model = load(folder)
    for ids, ours in zip(rows, our_gradients(folder, rows), strict=True):
        assert relative_errors(ours, their_gradients(model, ids)).max() < 1e-4


@pytest.mark.parametrize("name", MOE_RECIPES)
def test_every_family(random_model, name):
    assert_same_gradients(random_model(name), random_rows([70, 5]))


def test_bfloat16_is_as_close_to_float32_as_transformers_is():
    """One row's error varies tenfold on each side, with the near ties that its routers round the
    other way. So several are pooled."""
    rows = [row["input_ids"][:64] for row in read_rows(ORACLE / "evaluation.jsonl")[:8]]
    precise, rounded = load(POCKET), load(POCKET, torch.bfloat16)
    ours, theirs = [], []
    for ids, found in zip(rows, our_gradients(POCKET, rows, "bfloat16"), strict=True):
        exact = their_gradients(precise, ids)
        ours.append(relative_errors(found, exact))
        theirs.append(relative_errors(their_gradients(rounded, ids), exact))
    assert 0 < torch.cat(ours).median() < 1.5 * torch.cat(theirs).median()


@pytest.mark.slow
def test_granite():
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    name = "ibm-granite/granite-3.1-1b-a400m-instruct"
    folder = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
    text = "def mean(values):\n    return sum(values) / len(values)\n"
    assert_same_gradients(folder, [AutoTokenizer.from_pretrained(folder)(text).input_ids])
