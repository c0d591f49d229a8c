"""A GGUF file that winnow has cut, run in llama.cpp, against winnow's scores for the same plan."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax
from support.cli import output_rows, winnow
from support.paths import POCKET, ROOT

GRANITE = "ibm-granite/granite-3.1-1b-a400m-instruct"
DATA = ROOT / "experiments/configs/data"


def losses_in_llama(llama, path, rows):
    params = llama.llama_model_default_params()
    model = llama.llama_model_load_from_file(bytes(path), params)
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
    losses = []
    for ids in rows:
        params = llama.llama_context_default_params()
        params.n_threads = params.n_threads_batch = 2
        params.type_k = params.type_v = llama.GGML_TYPE_F32
        params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        context, batch = (
            llama.llama_init_from_model(model, params),
            llama.llama_batch_init(512, 0, 1),
        )
        batch.n_tokens = len(ids)
        for at, token in enumerate(ids):
            batch.token[at], batch.pos[at], batch.logits[at] = token, at, True
            batch.n_seq_id[at], batch.seq_id[at][0] = 1, 0
        assert llama.llama_decode(context, batch) == 0
        logits = np.ctypeslib.as_array(llama.llama_get_logits(context), (len(ids), vocabulary))
        losses.append(-log_softmax(logits[:-1], axis=1)[range(len(ids) - 1), ids[1:]].mean())
        llama.llama_batch_free(batch)
        llama.llama_free(context)
    llama.llama_model_free(model)
    return np.array(losses)


@pytest.mark.slow
@pytest.mark.parametrize("model", [POCKET, GRANITE], ids=["pocket", "granite"])
def test_a_cut_model_has_winnows_losses(model, tmp_path):
    llama = pytest.importorskip("llama_cpp", reason="`scripts/setup peers` installs llama.cpp")
    from huggingface_hub import snapshot_download
    from transformers import AutoConfig

    from bench.peers import gguf_file
    from bench.setting import Runtime

    folder = POCKET if model == POCKET else Path(snapshot_download(model))
    layers = AutoConfig.from_pretrained(folder).num_hidden_layers
    [whole] = gguf_file.write(folder, layers, Runtime("cpu", "float32", 2), tmp_path / "in.gguf")
    flags = ("--method", "reap", "--ratio", "25%", "--data", DATA / "prompts.jsonl", "--samples", 8)
    winnow("compress", folder, *flags, "--out", tmp_path / "pruned")
    plan, cut = tmp_path / "pruned/winnow-plan.json", tmp_path / "cut.gguf"
    winnow("compress", whole, "--plan", plan, "--out", cut)

    flags = ("--data", DATA / "depth-questions.jsonl", "--first", 8)
    rows = [
        json.loads(line)["input_ids"]
        for line in winnow("tokenize", folder, *flags).stdout.splitlines()
    ]
    scores = output_rows(tmp_path / "scores.jsonl", "score", tmp_path / "pruned", *flags)
    ours = np.array([row["nll"] for row in scores])
    error, effect = (np.abs(losses_in_llama(llama, file, rows) - ours) for file in (cut, whole))
    print(f"worst difference {error.max():.2g}; from the uncut file, mean {effect.mean():.2g}")
    assert error.max() < 1e-4 and effect.mean() > 1e-2  # all in float32
