"""Tokenizers that are trained here with each family's stages, against `tokenizers`."""

import functools
import json
import random
import shlex
import subprocess
import sys

import pytest
import winnow_moe
from support.paths import POCKET
from support.tokenizer_oracle import CODE, ask, auto_tokenizer, check, random_texts, texts_for

from bench.trained_tokenizer import STYLES, train


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    @functools.cache
    def make(style):
        folder = tmp_path_factory.mktemp("trained")
        train(style, [CODE, *random_texts(400), " " * 40, "e" * 40], 1500, folder)
        return folder

    return make


@pytest.mark.parametrize("style", STYLES)
def test_family(trained, style):
    folder = trained(style)
    rng = random.Random(3)
    blanks = "".join(rng.choices([" " * 20, " ", "\n", "\t", "\r\n", "\u3000"], k=300))
    long = [CODE, "".join(CODE.split()), blanks, f"1{blanks}2{blanks}"]
    check(folder, texts_for(folder, 150) + long + ["\u2581", "\u2581 a", "<0x41>"])


@pytest.mark.parametrize("style", STYLES)
def test_long_runs_come_back_whole(trained, style):
    """Quadratic work would take minutes, as it does in `tokenizers` with DeepSeek-V2's stages."""
    texts = [f"1{run * 100_000}2" for run in [" ", "\t", "e", "A", "\u4e2d"]]
    _, ids = ask(trained(style), [{"encode": text, "add": False} for text in texts])
    _, decoded = ask(trained(style), [{"decode": row, "skip": False} for row in ids])
    assert [len(text) for text in decoded] == [len(text) for text in texts]
    assert set(decoded) == set(texts)


@pytest.mark.parametrize(
    ("model_type", "style"),
    [("mixtral", "mixtral"), ("mixtral", "llama-2"), ("ernie4_5_moe", "ernie")],
)
def test_sentencepiece_style_against_auto_tokenizer(trained, tmp_path, model_type, style):
    (tmp_path / "tokenizer.json").symlink_to(trained(style) / "tokenizer.json")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    config = {"tokenizer_class": "LlamaTokenizer", "bos_token": "<s>", "add_bos_token": True}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    check(tmp_path, texts_for(tmp_path, 50), auto_tokenizer(tmp_path))


def test_the_advice_for_a_missing_file_makes_one(tmp_path):
    model = json.loads((POCKET / "tokenizer.json").read_text())["model"]
    (tmp_path / "vocab.json").write_text(json.dumps(model["vocab"]))
    (tmp_path / "merges.txt").write_text("".join(f"{a} {b}\n" for a, b in model["merges"]))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "qwen2_moe"}))
    with pytest.raises(winnow_moe.InputError, match="works only on token ids") as refusal:
        ask(tmp_path, [])
    command = shlex.split(str(refusal.value).partition(": python ")[2])
    subprocess.run([sys.executable, *command], check=True)
    check(tmp_path, random_texts(20))
