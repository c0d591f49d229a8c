"""The commands that print: tokenize, inspect and selftest."""

import json

import pytest
from support.checkpoints import tensors_of
from support.cli import winnow, write_rows
from support.paths import POCKET
from transformers import AutoTokenizer

pytestmark = pytest.mark.usefixtures("own_processes")


def tokenize(model, data, *flags):
    lines = winnow("tokenize", model, "--data", data, *flags).stdout.splitlines()
    return [json.loads(line)["input_ids"] for line in lines]


def test_each_form_of_row(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(POCKET)
    question = [{"role": "user", "content": "What is café?\n"}]
    chat = [*question, {"role": "assistant", "content": "007"}]
    cases = [
        ({"text": "x = 1 <|im_end|>"}, tokenizer.encode("x = 1 <|im_end|>")),
        ({"messages": chat}, tokenizer.apply_chat_template(chat)["input_ids"]),
        (
            {"messages": question, "prompt": "repeats the first turn"},
            tokenizer.apply_chat_template(question, add_generation_prompt=True)["input_ids"],
        ),
        ({"prompt": "imp", "completion": "ort"}, tokenizer.encode("imp") + tokenizer.encode("ort")),
        ({"input_ids": [3, 4], "text": "ids win"}, [3, 4]),
        ({"prompt_ids": [3], "completion_ids": [4], "prompt": "a", "completion": "b"}, [3, 4]),
        ({"prompt_ids": [3], "messages": chat}, [3]),
        ({"input_ids": [0, 5, 0, 0], "attention_mask": [0, 1, 1, 0]}, [5, 0]),
        ({"prompt": "x", "text": "x = 1"}, tokenizer.encode("x = 1")),
        (
            {"messages": question, "completion": "007<|im_end|>\n"},
            tokenizer.apply_chat_template(chat)["input_ids"],
        ),
    ]
    data = write_rows(tmp_path / "rows.jsonl", [row for row, _ in cases])
    assert tokenize(POCKET, data) == [ids for _, ids in cases]
    windows = b"\xef\xbb\xbf" + data.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()
    data.write_bytes(windows)
    assert tokenize(POCKET, data) == [ids for _, ids in cases]


def test_an_answer_under_another_name_is_not_dropped_silently(tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": "a", "reply": "b"}])
    assert "no 'completion'" in winnow("tokenize", POCKET, "--data", data).stderr


def test_the_date_reaches_the_template(pocket_copy, tmp_path):
    (pocket_copy / "chat_template.jinja").write_text("{{ strftime_now('%d %B %Y') }}")
    data = write_rows(tmp_path / "chat.jsonl", [{"messages": [{"role": "user", "content": ""}]}])
    expected = AutoTokenizer.from_pretrained(POCKET).encode("29 February 2024")
    assert tokenize(pocket_copy, data, "--date", "2024-02-29") == [expected]


def test_inspect():
    found = json.loads(winnow("inspect", POCKET, "--json").stdout)
    tensors = tensors_of(POCKET).values()
    assert found["parameters"] == sum(tensor.numel() for tensor in tensors)
    assert found["bytes"] == sum(tensor.nbytes for tensor in tensors)
    assert (found["model_type"], found["experts"], found["top_k"]) == ("qwen3_moe", 32, 4)
    assert "17.6 MB" in winnow("inspect", POCKET).stdout


def test_selftest(device):
    reports = json.loads(winnow("selftest", "--json", "--device", device, "--dtype", "auto").stdout)
    scoring = [report["dtype"] for report in reports if report["kernel"] == "score"]
    assert scoring == ["float32", "bfloat16", "float16"]
    assert all(report["passed"] for report in reports)
