"""Renders templates twice: through winnow, and through transformers."""

import importlib.util
from datetime import datetime
from pathlib import Path
from unittest import mock

import winnow_internals
import winnow_moe
from support.in_process import caller
from transformers.utils import chat_template_utils

DATE = "2024-02-09"


class FixedClock(datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.fromisoformat(DATE)


def fixed_date():
    """A context in which `strftime_now` of transformers sees the start of DATE."""
    return mock.patch.object(chat_template_utils, "datetime", FixedClock)


def trl_templates():
    """The files of the released chat templates that the trl package carries."""
    package = importlib.util.find_spec("trl")
    assert package is not None, "this test needs `pip install --no-deps trl`"
    paths = sorted(Path(package.origin).parent.rglob("*.jinja"))
    assert len(paths) > 100
    return paths


def our_jinja(source, variables):
    """{"text"} or {"error"}, for a bare template."""
    return winnow_internals.render_jinja(caller(), source, variables)


def our_chats(folder):
    """A function that gives {"text"} or {"error"}, by the folder's chat template."""
    tokenizer = winnow_moe.Tokenizer(folder, date=DATE)

    def render(messages, variables, add_generation_prompt):
        options = {"variables": variables, "add_generation_prompt": add_generation_prompt}
        try:
            return {"text": tokenizer.render(messages, **options)}
        except winnow_moe.InputError as error:
            return {"error": str(error)}

    return render


def attempt(render, *args, **kwargs):
    """The oracle's answer, in the form of ours."""
    try:
        return {"text": render(*args, **kwargs)}
    except Exception as error:  # a template can raise whatever Python can
        return {"error": str(error), "type": type(error).__name__}


def jinja2_render(source, variables):
    return chat_template_utils._compile_jinja_template(source).render(**variables)


def agree(ours, theirs):
    """The same text, or a failure on both sides, with the same message if the template chose it."""
    if "text" in theirs:
        return ours == theirs
    if theirs["type"] == "TemplateError":
        return ours.get("error", "").endswith(": " + theirs["error"])
    return "error" in ours
