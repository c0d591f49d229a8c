"""A small repository for the mock hub, and a user who fetches it with winnow."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import winnow_internals
from support.in_process import caller, surroundings
from support.mock_hub import REPO, MockHub, blob_name


def index_of(*shards):
    return json.dumps({"weight_map": {f"t{i}": name for i, name in enumerate(shards)}}).encode()


SHARD, OTHER_SHARD = "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"
INDEX = "model.safetensors.index.json"
WEIGHTS = {name: random.Random(name).randbytes(200_000) for name in (SHARD, OTHER_SHARD)}
SIDE_NAMES = [
    *("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"),
    *("tokenizer.model", "merges.txt", "chat_template.jinja", "modeling_tiny.py", "README.md"),
    *("additional_chat_templates/tools.jinja", "notes #1 & 100% café?.md"),
]
DESCRIPTION = {name: f"the text of {name}".encode() for name in SIDE_NAMES} | {
    INDEX: index_of(SHARD, OTHER_SHARD, SHARD),
    "LICENSE": b"the same twice",
    "NOTICE": b"the same twice",
    "__init__.py": b"",
}
UNWANTED_NAMES = [
    *("pytorch_model.bin", "pytorch_model.bin.index.json", "model.pt", "model-q4.gguf"),
    *("consolidated.safetensors", "consolidated.safetensors.index.json", "onnx/model.onnx"),
    *("original/config.json", "original/model.safetensors", ".gitattributes", "banner.png"),
]
MODEL = DESCRIPTION | WEIGHTS
FILES = MODEL | {name: f"the bytes of {name}".encode() for name in UNWANTED_NAMES}


def status(code, **headers):
    """A fault for the mock hub: it answers with this status and these headers."""
    return lambda h: h.reply(code, b"sorry", {k.replace("_", "-"): v for k, v in headers.items()})


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


class User:
    """Fetches with no environment but a home folder and the mock hub's address."""

    def __init__(self, home, hub):
        self.home = home
        self.cache = home / ".cache" / "huggingface" / "hub"
        self.folder = self.cache / "models--acme--tiny-moe"
        self.environment = {"HOME": str(home), "HF_ENDPOINT": hub.url}
        self.errors = ""  # what the last call would have printed

    def blob(self, name):
        return self.folder / "blobs" / blob_name(name, FILES[name])

    def partial(self, name):
        return self.blob(name).with_suffix(".incomplete")

    def call(self, function, *args, said=None, **variables):
        """Calls a function of winnow_internals. Its messages are appended to `said`."""
        said = [] if said is None else said
        with surroundings(self.environment | variables, self.home, only_these=True):
            answer = function(caller(said), *args)
        failure = [f"error: {answer['error']}"] if "error" in answer else []
        self.errors = "".join(line + "\n" for line in [*said, *failure])
        return answer

    def resolve(self, *steps, model=REPO, **options):
        """Each step is "description" or "everything"."""
        return self.call(winnow_internals.resolve_model, model, steps or ["everything"], **options)

    def fetch(self, *steps, **options):
        """The folder that every step gave."""
        answer = self.resolve(*steps, **options)
        assert "folders" in answer, self.errors
        [folder] = set(answer["folders"])
        return Path(folder)

    def error(self, *steps, **options):
        """The message of the InputError that must come."""
        assert "error" in self.resolve(*steps, **options)
        return self.errors.splitlines()[-1]

    def receive(self, name, size, offset):
        """Downloads a file of this size from `offset` on, and keeps nothing."""
        return self.call(winnow_internals.receive_file, REPO, name, size, offset)

    def start(self):
        """A process that fetches everything, and prints the folder."""
        code = (
            "import winnow_moe, winnow_internals; from support.in_process import caller; "
            f"print(*winnow_internals.resolve_model(caller(), {REPO!r}, ['everything'])['folders'])"
        )
        environment = self.environment | {"PYTHONPATH": os.environ["PYTHONPATH"]}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes)

    def finish(self, process):
        try:
            output, self.errors = process.communicate(timeout=60)
        finally:
            process.kill()
        assert process.returncode == 0, self.errors
        return output


class OnMessage(list):
    """A list for `said`, which calls `react` with each message."""

    def __init__(self, react):
        self.react = react

    def append(self, line):
        super().append(line)
        self.react(line)


@pytest.fixture(name="hub")
def hub_fixture():
    hub = MockHub()
    hub.push(FILES)
    yield hub
    hub.close()


@pytest.fixture(name="user")
def user_fixture(tmp_path, hub):
    return User(tmp_path, hub)


@pytest.fixture(name="theirs")
def theirs_fixture(hub, user, monkeypatch):
    """Arguments that point huggingface_hub at the mock hub and the user's cache."""
    from huggingface_hub import constants

    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    return {"cache_dir": user.cache, "token": False}
