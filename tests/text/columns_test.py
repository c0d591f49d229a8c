"""Every filled column of a known shape reaches the tokens, or is counted in a warning."""

import pytest
import tokenizers
from support.chat_rows import ChatReader, assistant, rendered_by_jinja2, tool, trl_template, user
from support.paths import POCKET
from support.rows import FORMATS, put

ASKED = "Which is a mammal?"
LISTED = [user(f"{ASKED}\nA. frog\nB. bat"), assistant("B. bat")]
CHAT = [user(), assistant()]
REASONED = [user(), assistant(reasoning_content="Hm.")]
ANIMALS = {"question": ASKED, "choices": ["frog", "bat"]}
READ = {
    "a reply after turns": ({"messages": CHAT[:1], "response": "5"}, {}, CHAT),
    "turns as the input": ({"input": CHAT[:1], "output": "5", "reasoning": "on"}, {}, CHAT),
    "named turns and reply": (
        {"input": CHAT[:1], "output": "5"},
        {"messages": "input", "response": "output"},
        CHAT,
    ),
    "named turns": ({"chat": CHAT[:1], "output": "5"}, {"messages": "chat"}, CHAT),
    "a named reply": ({"messages": CHAT[:1], "said": "5"}, {"response": "said"}, CHAT),
    "turns as the reply": ({"prompt": "Add.", "response": REASONED[1:]}, {}, REASONED),
    "reasoning": ({"question": "Add.", "reasoning": "Hm.", "answer": 5}, {}, REASONED),
    "named reasoning": (
        {"question": "Add.", "cot": "Hm.", "answer": 5},
        {"reasoning": "cot"},
        REASONED,
    ),
    "a passage": (
        {"question": "Add.", "context": "2 and 3", "answer": 5},
        {},
        [user("Add.\n\n2 and 3"), assistant()],
    ),
    "history": ({"instruction": "Add.", "output": "5", "history": [["Add.", "5"]]}, {}, CHAT * 2),
    "an index": (ANIMALS | {"answer": 1}, {}, LISTED),
    "a letter": ({"question": ASKED, "options": ["frog", "bat"], "answer": "B"}, {}, LISTED),
    "a choice's text": (ANIMALS | {"answer": "bat"}, {}, LISTED),
    "a worked answer": (ANIMALS | {"answer": "5"}, {}, [LISTED[0], assistant()]),
    "ARC": (
        ANIMALS | {"choices": {"text": ["frog", "bat"], "label": ["A", "B"]}, "answerKey": "B"},
        {},
        LISTED,
    ),
    "a column for each": ({"question": ASKED, "A": "frog", "B": "bat", "answer": "B"}, {}, LISTED),
    "in lower case": ({"question": ASKED, "a": "frog", " b": "bat", "answer": "B"}, {}, LISTED),
    "with a gap": (
        {"question": ASKED, "A": "frog", "B": "eel", "D": "bat", "answer": "D"},
        {},
        [user(f"{ASKED}\nA. frog\nB. eel\nD. bat"), assistant("D. bat")],
    ),
    "a digit that could mean two": (
        {"question": "Add.", "choices": ["1", "0"], "answer": "0"},
        {},
        [user("Add.\nA. 1\nB. 0"), assistant("0")],
    ),
    "empty lists": (
        {"messages": [], "conversations": [], "prompt": "Add.", "response": "5"},
        {},
        CHAT,
    ),
    "a repeated prompt": ({"prompt": "Add.", "messages": CHAT, "answer": 5}, {}, CHAT),
}


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return ChatReader(tmp_path_factory.mktemp("qwen3"), trl_template("qwen3"))


@pytest.mark.parametrize("shape", READ)
def test_columns_that_are_read(reader, shape):
    row, fields, messages = READ[shape]
    for name in ["lines.jsonl", "table.csv", "table.parquet"]:
        for kind, turns in [("rows", messages), ("prompts", messages[:-1])]:
            text = reader.text(row, name=name, write=FORMATS[name], fields=fields, kind=kind)
            assert text == rendered_by_jinja2(trl_template("qwen3"), turns), (name, kind)


@pytest.mark.parametrize(
    ("row", "fields", "column"),
    [
        ({"text": "a", "system": "Be brief."}, {}, "system"),
        ({"text": "a", "tools": [tool()]}, {}, "tools"),
        ({"text": "a", "question": "Why?"}, {}, "question"),
        ({"body": "yes or no", "said": "no"}, {"text": "body", "answer": "said"}, "said"),
        ({"prompt": "Pick: frog", "A": "frog", "B": "bat", "completion": "B"}, {}, "B"),
        ({"prompt": "a", "answer": "So."}, {}, "answer"),
        ({"prompt": "a", "completion": "b", "reasoning": "Hm."}, {}, "reasoning"),
        ({"prompt_ids": [1], "response": "So."}, {}, "response"),
        ({"question": "a", "answer": "b", "response": "So."}, {}, "response"),
        ({"question": "a", "answer": "b", "context": {"page": "one"}}, {}, "context"),
        ({"messages": CHAT, "said": "So."}, {"response": "said"}, "said"),
        ({"messages": CHAT, "completion": "So."}, {}, "messages"),
        ({"messages": [{"role": "system", "content": "a"}, *CHAT], "system": "So."}, {}, "system"),
    ],
)
def test_columns_that_are_not_used(reader, row, fields, column):
    (warning,) = reader.warnings(row, row, fields=fields).splitlines()
    assert f"the column '{column}' holds text that is not used, in 2 of 2 rows" in warning


def test_an_empty_list_is_no_completion(reader):
    row = {"prompt": "Add.", "completion": [], "response": "5"}
    for kind, turns in [("rows", CHAT), ("prompts", CHAT[:1])]:
        assert reader.text(row, kind=kind) == rendered_by_jinja2(trl_template("qwen3"), turns)


def test_columns_that_only_repeat_the_row_get_no_warning(reader):
    assert not reader.warnings(
        {"text": "Q: Add. A: 5", "instruction": "Add.", "input": "", "output": "5", "id": "x"},
        {"input_ids": [1, 2], "text": "ab"},
        {"prompt_ids": [1], "completion_ids": [2], "prompt": "a", "completion": "b"},
    )


def test_short_lines_suggest_packing(reader):
    def warnings(line, **request):
        request |= {"name": "a.txt", "write": "\n".join, "kind": "sequences"}
        return reader.warnings(line, line, **request)

    assert "tokens on average; --pack" in warnings("import os")
    assert not warnings("import os", pack=True, length=8)
    assert "--pack" not in warnings("import os " * 40, length=8)


@pytest.mark.parametrize("added", [["<|endoftext|>"], ["<|endoftext|>", "<|im_end|>"]])
def test_a_rendered_chat_gets_one_bos(tmp_path, added):
    tokenizer = tokenizers.Tokenizer.from_file(str(POCKET / "tokenizer.json"))
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single=[*added, "$A"], special_tokens=[(one, tokenizer.token_to_id(one)) for one in added]
    )
    put(tmp_path / "tokenizer.json", tokenizer.to_str())
    start, chat = "".join(added), "<|im_start|>user\nHi<|im_end|>\n"
    reader = ChatReader(tmp_path, "{{ messages }}")
    for text in [chat, start + chat]:
        assert reader.text({"text": text}) == start + chat
        assert reader.text({"prompt": text, "completion": "a"}) == start + chat + "a"
        assert reader.text({"prompt": text}, kind="prompts") == start + chat
