"""Rendered chats against apply_chat_template of transformers."""

import itertools
import json
import shutil

import pytest
from huggingface_hub import snapshot_download
from support.chat import agree, attempt, fixed_date, our_chats, trl_templates
from support.paths import POCKET
from transformers import AutoTokenizer

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "tide",
            "description": 'Tide tables for a <port> & its "approaches".\nMetric.',
            "parameters": {
                "type": "object",
                "properties": {
                    "port": {"type": "string", "description": "Such as 'Brest' or 'Århus'"},
                    "datum": {"type": "string", "enum": ["chart", "mean"], "default": "chart"},
                    "days": {"type": "array", "items": {"type": "integer"}, "description": "Days"},
                    "margin": {"type": "number", "minimum": 0.5, "nullable": True},
                    "boat": {
                        "type": "object",
                        "description": "The boat",
                        "properties": {"keel": {"type": "boolean", "description": "Has one"}},
                        "required": ["keel"],
                    },
                },
                "required": ["port"],
            },
        },
    },
    {
        "type": "function",
        "function": {
            "name": "clock",
            "description": "The time",
            "parameters": {"type": "object", "properties": {}},
        },
    },
]
ARGUMENTS = {"port": "Århus <N>", "days": [1, 2], "margin": 1e-5, "boat": {"keel": True}, "x": None}
SYSTEM = {"role": "system", "content": " Answer briefly.\n"}
USER = {"role": "user", "content": "When is high tide in Århus? 潮 🌊 <b>'now'</b> & {{ then }}\n"}
ANSWER = {"role": "assistant", "content": "At 06:10.\u00a0"}
THOUGHT = "The tables\nwill say."


def tool_chat(arguments, count, **fields):
    ids = [f"call0000{i}" for i in range(count)]
    calls = [
        {"id": id, "type": "function", "function": {"name": "tide", "arguments": arguments}}
        for id in ids
    ]
    results = [
        {"role": "tool", "tool_call_id": id, "name": "tide", "content": '{"height": 1.5}'}
        for id in reversed(ids)
    ]
    return [SYSTEM, USER, {"role": "assistant", "tool_calls": calls, **fields}, *results, ANSWER]


def in_parts(message, *others):
    return message | {"content": [*others, {"type": "text", "text": message["content"]}]}


REASONED = ANSWER | {"reasoning_content": THOUGHT, "thinking": THOUGHT, "reasoning": THOUGHT}
INLINE = ANSWER | {"content": f"<think>\n{THOUGHT}\n</think>\n\nAt 06:10."}
CHATS = [
    [USER],
    [SYSTEM, USER, ANSWER, USER],
    [USER, REASONED, USER, REASONED],
    [SYSTEM, USER, INLINE, USER, INLINE],
    [USER, USER, SYSTEM, {"role": "narrator", "content": ""}],
    [in_parts(SYSTEM), in_parts(USER), in_parts(ANSWER)],
    [in_parts(USER, {"type": "image"}), in_parts(ANSWER)],
    tool_chat(ARGUMENTS, 1, content=""),
    tool_chat(ARGUMENTS, 1, reasoning_content=THOUGHT, thinking=THOUGHT)[:-1],
    tool_chat(ARGUMENTS, 2, content="Let me look.") + [USER],
    tool_chat(json.dumps(ARGUMENTS), 1, content=None),
]
VARIABLES = [
    {},
    {"tools": TOOLS},
    {"tools": TOOLS, "enable_thinking": True, "thinking": True, "reasoning_effort": "high"},
    {
        "enable_thinking": False,
        "documents": [{"title": "Tides", "text": "Twice a day."}],
        "controls": {"citations": True, "length": "short"},
    },
]


def check(folder, tokenizer=None, **options):
    """Asserts agreement on every chat, and returns the share of them that rendered."""
    render = (tokenizer or AutoTokenizer.from_pretrained(folder)).apply_chat_template
    requests = [
        {"messages": chat, "variables": given, "add_generation_prompt": add}
        for chat, given, add in itertools.product(CHATS, VARIABLES, [False, True])
    ]
    ours = our_chats(folder)
    answers = [ours(**request) for request in requests]
    with fixed_date():
        for request, ours in zip(requests, answers, strict=True):
            theirs = attempt(
                render,
                request["messages"],
                tokenize=False,
                add_generation_prompt=request["add_generation_prompt"],
                **request["variables"],
                **options,
            )
            assert agree(ours, theirs), f"{request}\n{ours}\n{theirs}"
    return sum("text" in answer for answer in answers) / len(answers)


def make_folder(folder, files):
    """pocket-moe's tokenizer with the given files; each is a text, or else becomes JSON."""
    shutil.copy(POCKET / "tokenizer.json", folder)
    for name, contents in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        text = contents if isinstance(contents, str) else json.dumps(contents)
        (folder / name).write_bytes(text.encode())
    return folder


def test_pocket_moe():
    assert check(POCKET) > 0.5


SHOW = "{{ bos_token, eos_token, pad_token, image_token, mark, tools, documents, messages }}"
CONFIG = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "chat_template": SHOW,
    "bos_token": {"__type": "AddedToken", "content": "<s>", "special": True},
    "eos_token": "<|im_end|>",
    "pad_token": None,
    "image_token": "<image>",
    "extra_special_tokens": {"mark": "<mark>"},
}
TOKEN_MAP = {"eos_token": {"content": "</s>"}, "pad_token": "<pad>"}
NAMED = [{"name": name, "template": name + SHOW} for name in ["rag", "tool_use", "default"]]
LAYOUTS = {
    "config": {},
    "file": {"chat_template.jinja": "file\r\n" + SHOW + "\n"},
    "files": {"chat_template.jinja": SHOW, "additional_chat_templates/tool_use.jinja": "tools"},
    "named": {"tokenizer_config.json": CONFIG | {"chat_template": NAMED}},
    "config before json": {"chat_template.json": {"chat_template": "json"}},
    "token map": {"special_tokens_map.json": TOKEN_MAP},
    "ignored token map": {
        "tokenizer_config.json": CONFIG | {"added_tokens_decoder": {}},
        "special_tokens_map.json": TOKEN_MAP,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_finds_the_template_and_tokens_that_transformers_finds(layout, tmp_path):
    assert check(make_folder(tmp_path, {"tokenizer_config.json": CONFIG} | LAYOUTS[layout])) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ibm-granite/granite-3.1-1b-a400m-instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_released_model(name):
    assert check(snapshot_download(name, allow_patterns=["*.json"])) > 0.5


@pytest.mark.slow
def test_every_template_that_trl_carries(tmp_path, subtests):
    tokenizer = AutoTokenizer.from_pretrained(
        make_folder(tmp_path, {"tokenizer_config.json": CONFIG})
    )
    for path in trl_templates():
        with subtests.test(path.name):
            shutil.copy(path, tmp_path / "chat_template.jinja")
            assert check(tmp_path, tokenizer, chat_template=path.read_text("utf-8")) > 0
