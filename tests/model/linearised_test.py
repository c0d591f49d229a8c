"""Experts as llm-compressor 0.15 saves them: three linear maps each, whatever the family."""

import re

import pytest
import torch
from support.checkpoints import load, our_logits, random_rows, tensors_of, their_logits, write_ids
from support.cli import winnow
from support.gradients import in_our_layout
from support.hooks import moe_blocks
from support.quantized import Fp8, config_of, quantize, save_quantized, save_twin

ROWS = random_rows([40, 5])
ROUTED = re.compile(r"(.*)\.(experts\.|(?<=moe\.)(in|out)put_linear)")
# In the other families these are the released names.
RENAMED = ["granite", "granite-hybrid", "gpt-oss", "mixtral", "minimax", "kimi-linear", "lfm2"]
RENAMED += ["deepseek-v4", "gemma4", "qwen3-vl"]


def linearised(name, folder):
    tensors = tensors_of(folder)
    blocks = sorted({found[1] for key in tensors if (found := ROUTED.match(key))})
    tensors = {key: t for key, t in tensors.items() if not ROUTED.match(key)}
    for prefix, block in zip(blocks, moe_blocks(load(folder)), strict=True):
        parts = in_our_layout(block, lambda weight: weight)
        del parts["router"]
        for part, stack in parts.items():
            matrix, _, bias = part.partition("_")
            module = "wgate" if (name, matrix) == ("deepseek-v4", "gate") else f"{matrix}_proj"
            for expert, tensor in enumerate(stack):
                tensors[f"{prefix}.experts.{expert}.{module}.{bias or 'weight'}"] = tensor
    return tensors


@pytest.mark.parametrize("name", RENAMED)
def test_the_logits_are_those_of_the_released_layout(random_model, name, tmp_path):
    source = random_model(name)
    save_twin(tmp_path, config_of(source), linearised(name, source))
    theirs = their_logits(load(source), ROWS)
    torch.testing.assert_close(our_logits(tmp_path, ROWS), theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", ["reap", "m-smoe", "slim:experts=6,width=8"])
def test_quantised_experts_with_biases_compress(random_model, method, tmp_path):
    plain, scheme = random_model("gpt-oss"), Fp8("compressed-tensors", (1, None))
    tensors = quantize(linearised("gpt-oss", plain), scheme)
    source = save_quantized(tmp_path / "source", config_of(plain), scheme, tensors)
    data, out = write_ids(tmp_path / "rows.jsonl", random_rows([60] * 8)), tmp_path / "out"
    size = () if method.startswith("slim") else ("--keep", 6)
    winnow("compress", source, "--method", method, *size, "--data", data, "--out", out)
    assert our_logits(out, ROWS).equal(our_logits(source, ROWS, out / "winnow-plan.json"))
    assert set(tensors_of(out)) <= set(tensors)
