"""The usual shapes of a row give the ids of transformers' apply_chat_template."""

import json
import shutil

import pytest
from support.paths import POCKET
from support.rows import FORMATS, RowReader, as_jsonl, ids_of, put
from transformers import AutoTokenizer

# It reads parts, tools and their calls, and tells a key that is absent from one that is null.
TEMPLATE = """
{%- if tools %}tools: {{ tools | tojson }}\n{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{% if message.content is string %}{{ message.content }}
{%- else %}{% for part in message.content %}{{ part.text }}{% endfor %}{% endif %}
{%- if 'tool_calls' in message %}{{ message.tool_calls | tojson }}{% endif %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% if enable_thinking is false %}<think></think>{% endif %}{{ effort }}{% endif %}"""


def turns(*contents, roles=("user", "assistant")):
    return [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]


CHAT = turns("Add 007 and 1.", "8")
ASKED, REPLY = (turn["content"] for turn in CHAT)
SYSTEM = turns("Be brief.", roles=["system"])
TOOLS = [{"type": "function", "function": {"name": "add", "description": "Adds."}}]
CALL = {"name": "add", "arguments": {"a": 7, "b": 1}}
WITH_CALL = [
    CHAT[0],
    {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": CALL}]},
    *turns("8", "8", roles=["tool", "assistant"]),
]
PARTS = turns(*([{"type": "text", "text": t} for t in texts] for texts in (["A ", "b"], ["c"])))


def share_gpt(**values):
    return [{"from": speaker, "value": value} for speaker, value in values.items()]


SHAPES = {
    "messages": ({"messages": CHAT}, CHAT),
    "tools": ({"messages": WITH_CALL, "tools": TOOLS}, WITH_CALL),
    "tools as text": ({"messages": WITH_CALL, "tools": json.dumps(TOOLS)}, WITH_CALL),
    "parts": ({"messages": PARTS}, PARTS),
    "ShareGPT": (
        {"conversations": share_gpt(system="Be brief.", human=ASKED, gpt=REPLY)},
        SYSTEM + CHAT,
    ),
    "ShareGPT with tools": (
        {
            "conversations": share_gpt(
                human=ASKED, function_call=json.dumps(CALL), observation="8", gpt="8"
            ),
            "system": "Be brief.",
            "tools": json.dumps(TOOLS),
        },
        SYSTEM + WITH_CALL,
    ),
    "conversation": ({"conversation": CHAT}, CHAT),
    "instruction": ({"instruction": ASKED, "input": "", "output": REPLY}, CHAT),
    "input": ({"instruction": "Add.", "input": "1, 2", "output": "3"}, turns("Add.\n\n1, 2", "3")),
    "response": ({"system": "Be brief.", "prompt": ASKED, "response": REPLY}, SYSTEM + CHAT),
    "answer": ({"question": ASKED, "answer": 8}, CHAT),
    "other roles": ({"messages": turns(ASKED, REPLY, roles=["Human", "model"])}, CHAT),
    "context": ({"instruction": "a", "context": "b", "response": "c"}, turns("a\n\nb", "c")),
    "system_prompt": (
        {"system_prompt": "Be brief.", "question": ASKED, "answer": 8},
        SYSTEM + CHAT,
    ),
    "turns as a prompt": ({"prompt": CHAT[:1], "completion": CHAT[1:]}, CHAT),
    "turns after messages": ({"messages": CHAT[:1], "completion": CHAT[1:]}, CHAT),
    "a repeated turn": ({"messages": CHAT, "completion": CHAT[1:]}, CHAT),
    "an empty text": ({"text": "", "question": ASKED, "answer": REPLY, "completion": ""}, CHAT),
    "an empty completion": ({"messages": CHAT, "completion": ""}, CHAT),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chatty")
    shutil.copy(POCKET / "tokenizer.json", folder)
    config = json.loads((POCKET / "tokenizer_config.json").read_text())
    put(folder / "tokenizer_config.json", json.dumps(config | {"chat_template": TEMPLATE}))
    return folder


@pytest.fixture(scope="module")
def reader(model):
    return RowReader(model)


@pytest.fixture(scope="module")
def oracle(model):
    tokenizer = AutoTokenizer.from_pretrained(model)

    def ids(messages, **options):
        asks = messages[-1]["role"] != "assistant"
        return [
            tokenizer.apply_chat_template(messages, add_generation_prompt=asks, **options)[
                "input_ids"
            ]
        ]

    return ids


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_in_every_format(reader, oracle, tmp_path, shape):
    row, messages = SHAPES[shape]
    tools = TOOLS if "tools" in row else None
    for name, write in FORMATS.items():
        path = put(tmp_path / name, write([row]))
        assert reader.read(path) == oracle(messages, tools=tools), name
        assert reader.read(path, kind="prompts") == oracle(messages[:-1], tools=tools), name


def test_which_shape_wins(reader, oracle, tmp_path):
    def read(row, **request):
        return reader.read(put(tmp_path / "a.jsonl", as_jsonl([row])), **request)

    alpaca = {"instruction": ASKED, "output": REPLY, "text": "all of it"}
    assert read(alpaca) == ids_of(["all of it"])
    assert read(alpaca, kind="prompts") == oracle(CHAT[:1])
    assert read(alpaca, fields={"output": "output"}) == oracle(CHAT)
    assert read({"prompt": ASKED, "answer": REPLY}, kind="prompts") == ids_of([ASKED])
    assert read({"prompt": CHAT[:1], "completion": CHAT[1:]}) == oracle(CHAT)
    assert read({"question": ASKED, "completion": "8"}) == [oracle(CHAT[:1])[0] + ids_of("8")[0]]
    said = read({"conversation": CHAT[:1], "said": "8"}, fields={"completion": "said"})
    assert said == [oracle(CHAT[:1])[0] + ids_of("8")[0]]
    maths = {"problem": ASKED, "solution": REPLY, "answer": "no", "messages": SYSTEM}
    assert read(maths, fields={"question": "problem", "response": "solution"}) == oracle(CHAT)
    raw = read(maths, fields={"prompt": "problem", "completion": "solution"})
    assert raw == [sum(ids_of([ASKED, REPLY]), [])]


def test_no_turn_is_lost(reader, oracle, tmp_path):
    call = {"from": "gpt", "value": "", "tool_calls": WITH_CALL[1]["tool_calls"]}
    row = {"system": PARTS[0]["content"], "conversations": [*share_gpt(human=ASKED), call]}
    expected = oracle(turns("A b", roles=["system"]) + WITH_CALL[:2])
    assert reader.read(put(tmp_path / "a.jsonl", as_jsonl([row]))) == expected

    chat = turns("Be brief.", ASKED, roles=["developer", "user"])
    path = put(tmp_path / "a.jsonl", as_jsonl([{"messages": chat}]))
    assert reader.read(path) == oracle(chat)
    shutil.copy(POCKET / "tokenizer.json", tmp_path)
    put(tmp_path / "chat_template.jinja", "{{ messages[-1].content }}")
    forgetful = RowReader(tmp_path)
    assert 'leaves out the turn with the role "developer"' in forgetful.error(path)


def test_template_arguments(reader, oracle, tmp_path):
    given = {"enable_thinking": False, "effort": "007"}
    rows = [{"question": ASKED}, {"question": ASKED, "chat_template_kwargs": {"effort": "low"}}]
    path = put(tmp_path / "a.jsonl", as_jsonl(rows))
    expected = oracle(CHAT[:1], **given) + oracle(CHAT[:1], **given | {"effort": "low"})
    assert reader.read(path, template_args=given) == expected != reader.read(path)
    assert "cannot be a template argument" in reader.error(path, template_args={"messages": []})


def test_without_a_chat_template_a_request_and_its_reply_are_text(tmp_path):
    shutil.copy(POCKET / "tokenizer.json", tmp_path)
    path = put(tmp_path / "a.jsonl", as_jsonl([{"question": ASKED, "answer": REPLY}]))
    reader = RowReader(tmp_path)
    assert reader.read(path) == ids_of([f"{ASKED}\n\n{REPLY}"])
    assert reader.read(path, kind="prompts") == ids_of([ASKED])


@pytest.mark.parametrize(
    ("row", "phrases"),
    [
        ({"messages": turns([{"type": "image", "url": "a.png"}])}, ["messages[0]", "not text"]),
        ({"conversations": share_gpt(human="a", robot="b")}, ["conversations[1]", "'robot'"]),
        ({"conversations": "[{'from': 'human'}]"}, ["'conversations' must be a list"]),
        ({"messages": CHAT, "tools": "add"}, ["'tools' must be a list"]),
        ({"question": "a", "answer": ["b"]}, ["'answer' must be a string"]),
        ({"task": "a", "input": "b", "output": "c"}, ["this has input, output, task", "--field"]),
    ],
)
def test_faults(reader, tmp_path, row, phrases):
    message = reader.error(put(tmp_path / "a.jsonl", as_jsonl([row])))
    assert all(phrase in message for phrase in ["a.jsonl:1", *phrases]), message
