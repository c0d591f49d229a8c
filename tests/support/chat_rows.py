"""Reads rows with a given chat template, and gives their text and the warnings."""

import json
import shutil

from support.chat import fixed_date, jinja2_render, trl_templates
from support.paths import POCKET
from support.rows import TOKENIZER, RowReader, as_jsonl, put

SPECIAL = {"bos_token": "<|endoftext|>", "eos_token": "<|im_end|>"}


def trl_template(name):
    return next(path for path in trl_templates() if path.stem == name).read_text("utf-8")


def rendered_by_jinja2(template, messages, tools=None):
    """What apply_chat_template of transformers gives."""
    asks = messages[-1]["role"] != "assistant"
    variables = {"messages": messages, "tools": tools, "documents": None} | SPECIAL
    with fixed_date():
        return jinja2_render(template, variables | {"add_generation_prompt": asks})


class ChatReader(RowReader):
    """With pocket-moe's tokenizer, which loses no byte of a text."""

    def __init__(self, folder, template):
        self.folder = folder
        put(folder / "tokenizer_config.json", json.dumps(SPECIAL | {"chat_template": template}))
        if not (folder / "tokenizer.json").exists():
            shutil.copy(POCKET / "tokenizer.json", folder)
        super().__init__(folder, said=[])

    def answer(self, rows, name="rows.jsonl", write=as_jsonl, **request):
        """The reader's answer, with the rows' "texts" and the "warnings"."""
        self.said.clear()
        answer = self.ask(put(self.folder / name, write(rows)), **request)
        texts = TOKENIZER.decode_batch(answer.get("items", []), skip_special_tokens=False)
        return answer | {"texts": texts, "warnings": "".join(line + "\n" for line in self.said)}

    def text(self, row, **request):
        """Of a row that is read without a warning."""
        answer = self.answer([row], **request)
        assert "error" not in answer, answer["error"]
        assert answer["warnings"] == ""
        return answer["texts"][0]

    def warnings(self, *rows, **request):
        answer = self.answer(list(rows), **request)
        assert "error" not in answer, answer["error"]
        return answer["warnings"]


def user(content="Add."):
    return {"role": "user", "content": content}


def assistant(content="5", **more):
    return {"role": "assistant", "content": content} | more


def call(name="add", arguments=None, **more):
    arguments = {"a": 2} if arguments is None else arguments
    return more | {"type": "function", "function": {"name": name, "arguments": arguments}}


def result(content="2", **more):
    return {"role": "tool", "content": content} | more


def tool(name="add", **properties):
    properties = properties or {"a": {"type": "integer", "description": "x"}}
    schema = {"type": "object", "properties": properties}
    function = {"name": name, "description": "Adds.", "parameters": schema}
    return {"type": "function", "function": function}
