"""pocket-moe as ModelOpt itself quantises and exports it."""

import copy
import json

import pytest
import torch
from support.checkpoints import load, our_logits, tensors_of, their_logits
from support.cli import winnow
from support.heavy_quantizers import ModelOpt
from support.paths import POCKET, ROOT
from support.quantized import config_of, save_dequantized
from transformers import AutoTokenizer

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("algorithm", ["NVFP4", "FP8"])
def test_an_export_of_modelopt_runs_and_is_compressed(algorithm, tmp_path):
    import modelopt.torch.quantization as quantization
    from modelopt.torch.export import export_hf_checkpoint

    source, out = tmp_path / "source", tmp_path / "out"
    rows = [AutoTokenizer.from_pretrained(POCKET)((ROOT / "Makefile").read_text()).input_ids[:400]]
    recipe = copy.deepcopy(getattr(quantization, f"{algorithm}_DEFAULT_CFG"))
    model = quantization.quantize(
        load(POCKET, torch.bfloat16), recipe, lambda model: model(torch.tensor(rows))
    )
    export_hf_checkpoint(model, export_dir=source)
    winnow(
        "compress", source, "--method", "m-smoe", "--ratio", 0.25, "--data", "self", "--out", out
    )

    for folder in (source, out):
        found = json.loads(winnow("inspect", folder, "--json").stdout)
        assert found["quantization"] == f"modelopt ({algorithm})"
        decoded = ModelOpt(algorithm).decode(tensors_of(folder))
        twin = save_dequantized(tmp_path / f"{folder.name}-float32", config_of(folder), decoded)
        theirs = their_logits(load(twin), rows)
        torch.testing.assert_close(our_logits(folder, rows), theirs, atol=1e-4, rtol=0)
