"""Calls, tools and reasoning, however a file spells them, reach a template in the form it takes."""

import json

import pyarrow
import pytest
from support.chat_rows import (
    ChatReader,
    assistant,
    call,
    rendered_by_jinja2,
    result,
    tool,
    trl_template,
    user,
)
from support.rows import FORMATS

# It prints all that it is given, so it tells any two forms apart.
VERBATIM = "{{ tools | tojson(sort_keys=true) }}{{ messages | tojson(sort_keys=true) }}"
TOOLS = [tool(), tool("say", word={"type": "string"})]
SAY = {"word": "café"}
TRACE = [
    user(),
    assistant("", reasoning_content="Hm.", tool_calls=[call(), call("say", SAY)]),
    result('{"sum": 2}'),
    result("done"),
    assistant(),
]


def with_calls(calls, **turn):
    return [user(), {"role": "assistant", "tool_calls": calls} | turn, *TRACE[2:]]


def as_arrow_writes_it(row):
    """With every key that any object at the same place has."""
    return pyarrow.array([row]).to_pylist()[0]


THOUGHT = {"reasoning": "Hm."}
CALLS = TRACE[1]["tool_calls"]
BARE_TOOLS = [one["function"] for one in TOOLS]
ANTHROPIC = [
    user([{"type": "text", "text": "Add."}]),
    assistant(
        [
            {"type": "thinking", "thinking": "Hm.", "signature": "x"},
            {"type": "tool_use", "name": "add", "input": {"a": 2}},
            {"type": "tool_use", "name": "say", "input": SAY},
        ]
    ),
    user(
        [
            {"type": "tool_result", "content": '{"sum": 2}'},
            {"type": "tool_result", "content": [{"type": "text", "text": "done"}]},
        ]
    ),
    assistant([{"type": "text", "value": "5"}]),
]
SPELLINGS = {
    "arguments as text": {
        "messages": with_calls([call("add", '{"a":2}'), call("say", json.dumps(SAY))], **THOUGHT)
    },
    "encoded twice": {
        "messages": with_calls([call("add", json.dumps('{"a": 2}')), CALLS[1]], **THOUGHT)
    },
    "calls as text": {"messages": with_calls(json.dumps(CALLS), **THOUGHT)},
    "bare calls": {"messages": with_calls([one["function"] for one in CALLS], **THOUGHT)},
    "null content": {"messages": with_calls(CALLS, content=None, thinking="Hm.")},
    "repeated reasoning": {"messages": with_calls(CALLS, thinking="Hm.", **THOUGHT)},
    "OpenRouter": {
        "messages": with_calls(
            CALLS, reasoning_details=[{"type": "reasoning.text", "text": "Hm."}, {"data": "x"}]
        )
    },
    "LiteLLM": {"messages": with_calls(CALLS, thinking_blocks=[{"thinking": "Hm."}], **THOUGHT)},
    "camel case": {"messages": with_calls(None, toolCalls=CALLS, **THOUGHT)},
    "params": {"messages": with_calls([{"name": "add", "params": {"a": 2}}, CALLS[1]], **THOUGHT)},
    "MCP": {
        "tools": [
            {"name": one["name"], "description": "Adds.", "inputSchema": one["parameters"]}
            for one in BARE_TOOLS
        ]
    },
    "empty values": {"messages": [*TRACE[:-1], assistant(tool_calls=[], reasoning="", name=None)]},
    "a result as an object": {"messages": [*TRACE[:2], result({"sum": 2}), *TRACE[3:]]},
    "filled by Arrow": as_arrow_writes_it({"messages": TRACE, "tools": TOOLS}),
    "bare tools": {"tools": BARE_TOOLS},
    "tools as texts": {"tools": [json.dumps(one) for one in TOOLS]},
    "functions": {"tools": [], "functions": BARE_TOOLS},
    "Anthropic": {
        "messages": ANTHROPIC,
        "tools": [
            {"name": one["name"], "description": "Adds.", "input_schema": one["parameters"]}
            for one in BARE_TOOLS
        ],
    },
    "ShareGPT": {
        "messages": None,
        "conversations": [
            {"from": "human", "value": "Add."},
            {"from": "function_call", "value": json.dumps([c["function"] for c in CALLS])}
            | THOUGHT,
            {"from": "observation", "value": '{"sum": 2}'},
            {"from": "observation", "value": "done"},
            {"from": "gpt", "value": "5"},
        ],
        "tools": json.dumps(BARE_TOOLS),
    },
}


@pytest.fixture(scope="module")
def verbatim(tmp_path_factory):
    return ChatReader(tmp_path_factory.mktemp("verbatim"), VERBATIM)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_is_one_chat(verbatim, spelling):
    row = {"messages": TRACE, "tools": TOOLS} | SPELLINGS[spelling]
    assert verbatim.text(row) == rendered_by_jinja2(VERBATIM, TRACE, TOOLS)


def test_every_format_is_one_chat(verbatim):
    row = {"messages": with_calls(CALLS, content=None, **THOUGHT), "tools": TOOLS}
    for name, write in FORMATS.items():
        text = verbatim.text(row, name=name, write=write)
        assert text == rendered_by_jinja2(VERBATIM, TRACE, TOOLS), name


def test_what_the_writer_meant_stays(verbatim):
    calls = [call("add", {"a": None}, id="7"), call("add", "{not JSON")]
    messages = [user(), assistant("", tool_calls=calls), result(tool_call_id="7", name="add")]
    tools = [tool(a={"type": "integer", "default": None})]
    expected = rendered_by_jinja2(VERBATIM, messages, tools)
    assert verbatim.text({"messages": messages, "tools": tools}) == expected
    asking = verbatim.text({"messages": [user()], "tools": []}, kind="prompts")
    assert asking == rendered_by_jinja2(VERBATIM, [user()])


@pytest.mark.parametrize(
    ("turn", "phrase"),
    [
        ({"role": "assistant", "text": "5"}, "the turn has 'text' instead"),
        (assistant([{"type": "text"}]), "a part without its 'text'"),
        (assistant(tool_calls="add(2)"), "tool_calls: the calls must be a list"),
        (assistant(tool_calls=[{"arguments": {}}]), "tool_calls: 'name' is missing"),
        ({"role": "tool", "result": {"sum": 5}}, "the turn has 'result' instead"),
        (assistant(tool_calls=[{"name": "add", "with": {"a": 2}}]), "the call has 'with' instead"),
        ("5", "a turn must be an object"),
    ],
)
def test_faults(verbatim, turn, phrase):
    error = verbatim.answer([{"messages": [user(), turn]}])["error"]
    assert "rows.jsonl:1: messages[1]: " in error and phrase in error


def calling(content="", arguments=None, **more):
    return [user(), assistant(content, tool_calls=[call("add", arguments)], **more)]


AS_TEXT = '{"a": 2}'
NO_PARAMETERS = {"name": "add", "description": "", "parameters": {"type": "object"}}
TAGGED = assistant("<think>\nHm.\n</think>\n\n5")
TWO_CALLS = [call(id="x"), call("say", SAY, id="y")]
# The template, a row, and the messages and tools that it must be given for that row.
FORMS = [
    *(
        (name, {"messages": calling("", AS_TEXT)}, calling(), None)
        for name in ["gptoss", "qwen2_5", "qwen3_coder", "glm4_7"]
    ),
    *((name, {"messages": calling(None)}, calling(), None) for name in ["glm4_7", "gptoss"]),
    ("deepseekv3", {"messages": calling()}, calling("", AS_TEXT), None),
    ("deepseekv3_v3", {"messages": calling()}, calling(None, AS_TEXT), None),
    ("gptoss", {"messages": calling(), "tools": BARE_TOOLS}, calling(), TOOLS),
    (
        "gptoss",
        {"messages": [user()], "tools": {"name": "add"}},
        [user()],
        [{"function": NO_PARAMETERS}],
    ),
    *(
        (name, {"messages": [user(), turn]}, [user(), assistant(**{key: "Hm."})], None)
        for name, key in [("qwen3", "reasoning_content"), ("gptoss", "thinking")]
        for turn in [
            TAGGED,
            *(assistant(**{key: "Hm."}) for key in ["reasoning", "reasoning_content", "thinking"]),
        ]
    ),
    ("olmo3_think", {"messages": [user(), assistant(**THOUGHT)]}, [user(), TAGGED], None),
    ("qwen2_5", {"messages": [user(), TAGGED]}, [user(), TAGGED], None),
    ("gptoss", {"messages": calling("So.", **THOUGHT)}, calling(thinking="Hm.\n\nSo."), None),
    *(
        (
            name,
            {
                "messages": [
                    user(),
                    assistant("", tool_calls=TWO_CALLS),
                    result("1", tool_call_id="y"),
                    result("2", tool_call_id="x"),
                ]
            },
            [
                user(),
                assistant("", tool_calls=TWO_CALLS[1:]),
                result("1"),
                assistant("", tool_calls=TWO_CALLS[:1]),
                result("2"),
            ],
            None,
        )
        for name in ["gptoss", "llama3_1"]
    ),
    ("smolvlm", {"messages": [user()]}, [user([{"type": "text", "text": "Add."}])], None),
    (
        "qwen3",
        {"messages": [{"role": "developer", "content": "Be brief."}, user()]},
        [{"role": "system", "content": "Be brief."}, user()],
        None,
    ),
    (
        "phi4_mini",
        {"messages": [user()], "tools": TOOLS},
        [{"role": "system", "content": "", "tools": json.dumps(BARE_TOOLS)}, user()],
        None,
    ),
]


@pytest.mark.parametrize(("name", "row", "messages", "tools"), FORMS)
def test_a_template_gets_the_form_that_it_takes(tmp_path, name, row, messages, tools):
    template = trl_template(name)
    reader = ChatReader(tmp_path, template)
    kind = "prompts" if messages[-1]["role"] == "user" else "rows"
    assert reader.text(row, kind=kind) == rendered_by_jinja2(template, messages, tools)


def test_a_template_that_wants_bare_calls_and_tools_and_ids(tmp_path):
    template = """{% for tool in tools %}{{ tool.name + ';' }}{% endfor %}
    {%- for turn in messages %}{{ turn.content }}
    {%- if turn.role == 'tool' %}{{ '<' + turn.tool_call_id }}{% endif %}
    {%- for c in turn.tool_calls %}{{ c.id + c.name + c.arguments | tojson }}{% endfor %}
    {%- endfor %}"""
    reader = ChatReader(tmp_path, template)
    text = reader.text({"messages": [*calling(), result()], "tools": TOOLS})
    assert text == 'add;say;Add.call00001add{"a": 2}2<call00001'


def test_what_a_template_drops_is_counted(tmp_path):
    rows = [{"messages": [user(), assistant()]}, *[{"messages": TRACE, "tools": TOOLS[:1]}] * 2]
    template = "{% for turn in messages if turn.role != 'tool' %}{{ turn.content }}{% endfor %}"
    reader = ChatReader(tmp_path, template)
    for request in [{}, {"kind": "prompts"}, {"kind": "sequences", "length": 9, "pack": True}]:
        assert (
            "leaves out the content of 4 turns and the reasoning of 2 turns and 4 tool calls "
            f"and 2 tool definitions, in 2 of 3 rows (first {tmp_path}/rows.jsonl:2)"
        ) in reader.warnings(*rows, **request)


@pytest.mark.parametrize(
    ("name", "phrase"),
    [("qwen3", None), ("gptoss", None), ("qwen2_5", "the reasoning of 2 turns, in 1 of 1 rows")],
)
def test_a_rule_for_earlier_turns_is_no_loss(tmp_path, name, phrase):
    messages = [*calling("So.", **THOUGHT), result(), assistant(**THOUGHT), user(), assistant()]
    reader = ChatReader(tmp_path, trl_template(name))
    answer = reader.answer([{"messages": messages}])
    assert "Hm." not in answer["texts"][0]
    assert phrase in answer["warnings"] if phrase else answer["warnings"] == ""


def test_a_turn_may_be_the_call_itself(verbatim):
    row = {"messages": [user(), {"role": "tool_call", "name": "add", "arguments": {"a": 2}}]}
    assert verbatim.text(row) == rendered_by_jinja2(VERBATIM, calling())


@pytest.mark.parametrize(
    ("name", "row", "phrase"),
    [
        (
            "qwen3",
            {"messages": [user(), assistant("", value="Words.", **THOUGHT)]},
            "does not show what turns hold under 'value', in 1 of 1 rows",
        ),
        (
            "qwen3",
            {"messages": [user(), assistant('Split at "</think>".'), user(), assistant()]},
            "leaves out the content of 1 turn,",
        ),
        (
            "deepseekv3",
            {"messages": [*calling(), result(), calling("So.")[1], result(), assistant()]},
            "leaves out the content of 1 turn,",
        ),
        (
            "gptoss",
            {
                "messages": [user(), assistant()],
                "tools": [{"name": "add", "parameters": {"a": {"type": "int"}}}],
            },
            "leaves out 1 tool definition,",
        ),
    ],
)
def test_losses_that_are_easy_to_miss(tmp_path, name, row, phrase):
    reader = ChatReader(tmp_path, trl_template(name))
    assert phrase in reader.warnings(row)
