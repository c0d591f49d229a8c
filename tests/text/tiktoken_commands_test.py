"""The commands on a model whose tokenizer is a tiktoken.model."""

import json
import shutil

import pytest
from support.cli import edit_json, output_rows, refused, winnow, write_rows
from support.experiments import Run
from support.paths import POCKET
from support.tiktoken_oracle import ALTERNATIVES, encoding_of, ids_of, trained_tokens, write_kimi
from support.tokenizer_oracle import random_texts
from winnow_moe import Tokenizer, generate, load

TEXT = "It's 12345 \u4e2d\u6587, camelCase.\n"
QUESTION = {"role": "user", "content": "Why?"}
ASKED = "<|im_user|>user<|im_middle|>Why?<|im_end|><|im_assistant|>assistant<|im_middle|>"
ROWS = [{"text": TEXT}, {"messages": [QUESTION, {"role": "assistant", "content": "So."}]}]
RENDERED = [TEXT, ASKED + "So.<|im_end|>"]


def link_model(folder, tokens):
    """pocket-moe's weights with a tokenizer of Kimi's class."""
    folder.mkdir()
    for file in POCKET.iterdir():
        if not file.name.startswith("tokenizer"):
            (folder / file.name).symlink_to(file)
    return write_kimi(folder, tokens)


@pytest.fixture
def kimi(tmp_path):
    return link_model(tmp_path / "kimi", trained_tokens())


def tokenized(model, data):
    printed = winnow("tokenize", model, "--data", data).stdout
    return [json.loads(line)["input_ids"] for line in printed.splitlines()]


def test_tokenize_text_and_chats(kimi, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", ROWS)
    assert tokenized(kimi, data) == [ids_of(encoding_of(kimi), text) for text in RENDERED]


def test_a_tokenizer_json_takes_precedence(kimi):
    shutil.copy(POCKET / "tokenizer.json", kimi)
    assert Tokenizer(kimi).encode(TEXT) == Tokenizer(POCKET).encode(TEXT)
    assert Tokenizer(kimi).encode(TEXT) != ids_of(encoding_of(kimi), TEXT)


def test_compressing_on_text_is_compressing_on_its_ids(kimi, tmp_path):
    ids = [ids_of(encoding_of(kimi), text) for text in RENDERED]
    plans = []
    for name, rows in {"text": ROWS, "ids": [{"input_ids": row} for row in ids]}.items():
        data = write_rows(tmp_path / f"{name}.jsonl", rows)
        out = tmp_path / name
        winnow("compress", kimi, "--data", data, "--method", "reap", "--keep", 4, "--out", out)
        plans.append(json.loads((out / "winnow-plan.json").read_text())["layers"])
    assert plans[0] == plans[1]
    assert tokenized(tmp_path / "text", tmp_path / "text.jsonl") == ids


def test_generation(kimi, tmp_path):
    prompts = write_rows(tmp_path / "prompts.jsonl", [{"messages": [QUESTION]}])
    flags = ("--prompts", prompts, "--max-new-tokens", 4)
    [row] = output_rows(tmp_path / "out.jsonl", "generate", kimi, *flags)
    assert (row["prompt"], row["prompt_ids"]) == (ASKED, ids_of(encoding_of(kimi), ASKED))
    assert row["completion"] == encoding_of(kimi).decode(row["completion_ids"]) != ""


def test_stop_strings_in_the_module(kimi):
    model = load(kimi, device="cpu")
    [whole] = generate(model, ["Why?"], max_new_tokens=4)
    stop = whole["completion"][-1]
    [cut] = generate(model, ["Why?"], max_new_tokens=4, stop=stop)
    assert cut["completion"] == whole["completion"].partition(stop)[0]


def test_only_models_with_the_same_ranks_are_compared(kimi, tmp_path):
    score = ("score", kimi, "--data", write_rows(tmp_path / "rows.jsonl", ROWS[:1]))
    out = ("--out", tmp_path / "out.jsonl", "--force")
    tokens = trained_tokens()
    swapped = link_model(tmp_path / "swapped", [*tokens[:-2], tokens[-1], tokens[-2]])
    for other, file in {swapped: "tiktoken.model", POCKET: "tokenizer.json"}.items():
        message = refused(*score, "--reference", other, *out)
        assert f"{file}: numbers its tokens differently from {kimi}/tiktoken.model" in message

    same = link_model(tmp_path / "same", tokens)
    lines = (same / "tiktoken.model").read_bytes().splitlines()
    (same / "tiktoken.model").write_bytes(b"\r\n".join(reversed(lines)))
    winnow(*score, "--reference", same, *out)


@pytest.mark.slow
def test_a_file_that_transformers_converted_is_the_same_tokenizer(kimi, tmp_path, monkeypatch):
    from transformers.convert_slow_tokenizer import TikTokenConverter

    converted = link_model(tmp_path / "converted", trained_tokens())
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    encoding = encoding_of(kimi)
    converter = TikTokenConverter(
        str(kimi / "tiktoken.model"),
        pattern="|".join(ALTERNATIVES),
        extra_special_tokens=sorted(encoding.special_tokens_set, key=encoding.encode_single_token),
    )
    converter.converted().save(str(converted / "tokenizer.json"))
    ours, theirs = Tokenizer(kimi), Tokenizer(converted)
    for text in random_texts(200, RENDERED):
        assert ours.encode(text) == theirs.encode(text), ascii(text)
    data = write_rows(tmp_path / "rows.jsonl", ROWS[:1])
    winnow("score", kimi, "--data", data, "--reference", converted, "--out", tmp_path / "out.jsonl")


@pytest.mark.slow
def test_a_run_is_not_reused_once_the_ranks_have_changed(kimi, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", ROWS[:1])
    config = {"model": kimi, "evaluate": {"text": [{"name": "held", "path": data}]}}

    def reused():
        return all(stage["reused"] for stage in Run(tmp_path, config).results["timings"])

    assert [reused(), reused()] == [False, True]
    write_kimi(kimi, trained_tokens()[::-1])
    assert not reused()


def test_another_class_works_on_ids_only(kimi, tmp_path):
    classes = {"AutoTokenizer": ["tokenization_qwen.QWenTokenizer", None]}
    edit_json(kimi / "tokenizer_config.json", auto_map=classes)
    message = refused("tokenize", kimi, "--data", write_rows(tmp_path / "text.jsonl", ROWS))
    assert "tiktoken.model: how its text is split depends on the tokenizer's class" in message
    assert tokenized(kimi, write_rows(tmp_path / "ids.jsonl", [{"input_ids": [5, 6]}])) == [[5, 6]]
