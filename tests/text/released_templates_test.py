"""Agents' chats through every template that trl carries, against jinja2."""

import json
import re

from support.chat import attempt, trl_templates
from support.chat_rows import ChatReader, assistant, call, rendered_by_jinja2, result, tool, user

SYSTEM = {"role": "system", "content": "SAID0"}
ASKED = user("SAID1")
ANSWER = assistant("SAID2")
CALLS = [call("CALLED1", {"a": "GIVEN1"}), call("CALLED2", {"a": "GIVEN2"})]
TOOLS = [tool("OFFERED1"), tool("OFFERED2")]
THOUGHT = {"reasoning_content": "THOUGHT1"}
# No template's rule for earlier turns applies to these.
CHATS = [
    ([SYSTEM, ASKED, ANSWER, user("SAID3")], None),
    ([ASKED], TOOLS),
    ([ASKED, ANSWER | THOUGHT], None),
    ([ASKED, assistant("<think>\nTHOUGHT1\n</think>\n\nSAID2")], None),
    ([ASKED, assistant("", tool_calls=CALLS[:1])], None),
    ([ASKED, assistant("", tool_calls=CALLS[:1]), result("SAID3"), ANSWER], TOOLS),
    ([SYSTEM, ASKED, assistant("SAID2", tool_calls=CALLS[:1], **THOUGHT)], TOOLS),
    ([ASKED, assistant("", tool_calls=CALLS), result("SAID3"), result("SAID4"), ANSWER], TOOLS),
]
PHRASES = {
    "SAID": r"the content of (\d+) turn",
    "THOUGHT": r"the reasoning of (\d+) turn",
    "CALLED": r"(\d+) tool call",
    "OFFERED": r"(\d+) tool definition",
}


def missing(messages, tools, text):
    """How many parts of each kind the text lacks. A call needs its arguments too."""
    counts = dict.fromkeys(PHRASES, 0)
    for kind, number in re.findall(f"({'|'.join(PHRASES)})(.)", json.dumps([messages, tools])):
        words = [kind, "GIVEN"] if kind == "CALLED" else [kind]
        counts[kind] += any(word + number not in text for word in words)
    return counts


def counted(warnings):
    return {kind: sum(map(int, re.findall(phrase, warnings))) for kind, phrase in PHRASES.items()}


def respelled(messages):
    """The chat as servers and data sets also spell it, and then as a template's caller might."""

    def changed(change):
        return [turn | change(turn) if turn["role"] == "assistant" else turn for turn in messages]

    def as_text(turn):
        calls = [one["function"] for one in turn.get("tool_calls", [])]
        calls = [call(one["name"], json.dumps(one["arguments"])) for one in calls]
        return {"tool_calls": calls} if calls else {}

    def other_keys(turn):
        return dict.fromkeys(["thinking", "reasoning"], "THOUGHT1") if THOUGHT.keys() & turn else {}

    return [
        changed(as_text),
        changed(lambda turn: as_text(turn) | {"content": turn["content"] or None}),
        changed(other_keys),
    ]


def check(reader, template, messages, tools):
    """Whether the template took the chat."""
    spellings = [messages, *respelled(messages)]
    ours = reader.answer([{"messages": one, "tools": tools} for one in spellings])
    theirs = [attempt(rendered_by_jinja2, template, one, tools).get("text") for one in spellings]
    if "error" in ours:
        assert theirs == [None] * len(spellings), ours["error"]
        return False
    (text,) = set(ours["texts"])
    lost = missing(messages, tools, text)
    assert counted(ours["warnings"]) == {kind: n * len(spellings) for kind, n in lost.items()}
    for other in filter(None, theirs):
        assert sum(lost.values()) <= sum(missing(messages, tools, other).values()), other
    assert "None" not in text and r"\"GIVEN" not in text
    # A chat that transformers shows whole is left as it is, but for tags that mean nothing there.
    whole = theirs[0] and not any(missing(messages, tools, theirs[0]).values())
    if whole and "<think>" not in json.dumps(messages):
        assert text == theirs[0]
    return True


def test_every_part_is_shown_or_counted(tmp_path, subtests):
    for path in trl_templates():
        template = path.read_text("utf-8")
        with subtests.test(path.name):
            reader = ChatReader(tmp_path, template)
            assert sum(check(reader, template, *chat) for chat in CHATS) >= 3
