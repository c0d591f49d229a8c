"""ResolveModel() on a mirror that serves files and lists none, as huggingface_hub can use one."""

import hashlib
import json

import huggingface_hub
import pytest
from support.hub_user import (
    FILES,
    INDEX,
    MODEL,
    OTHER_SHARD,
    SHARD,
    WEIGHTS,
    contents,
    hub_fixture,  # noqa: F401
    index_of,
    status,
    theirs_fixture,  # noqa: F401
    user_fixture,  # noqa: F401
)
from support.mock_hub import REPO

USUAL_NAMES = [
    *("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"),
    *("tokenizer.model", "merges.txt", "chat_template.jinja", "README.md", "LICENSE", "NOTICE"),
    INDEX,
]
DESCRIPTION = {name: FILES[name] for name in USUAL_NAMES}
USUAL = DESCRIPTION | WEIGHTS
CONFIG = {"config.json": b"{}"}


@pytest.fixture
def mirror(hub):
    hub.fault("/api/", status(404))
    return hub


def downloads(hub):
    return [r.path.rpartition("/")[2] for r in hub.asked("/resolve/") if r.method == "GET"]


def without(*names):
    return lambda headers: {key: value for key, value in headers.items() if key not in names}


@pytest.mark.parametrize("part", ["/api/", "/tree/", "/revision/"])
@pytest.mark.parametrize("code", [200, 401, 403, 404, 501])
def test_whatever_it_answers_in_place_of_a_listing(hub, user, part, code):
    hub.fault(part, status(code, Retry_After=0))
    expected = MODEL if part == "/revision/" else USUAL
    assert contents(user.fetch("description", "everything")) == expected
    assert user.errors.count("trying again") == (6 if code == 501 else 0)
    assert "warning" not in user.errors


def test_the_cache_serves_later_runs_and_huggingface_hub(mirror, user, theirs):
    folder = user.fetch("description")
    assert contents(folder) == DESCRIPTION and "the hub lists no files" in user.errors
    assert user.error(HF_HUB_OFFLINE=1).endswith(f"lacks {SHARD}, {OTHER_SHARD}")
    mirror.requests.clear()
    assert user.fetch() == user.fetch() == folder and "warning" not in user.errors
    assert sorted(downloads(mirror)) == [SHARD, OTHER_SHARD]
    mirror.requests.clear()
    assert contents(user.fetch(HF_HUB_OFFLINE=1)) == USUAL and not mirror.requests
    for name in USUAL:
        path = huggingface_hub.hf_hub_download(REPO, name, local_files_only=True, **theirs)
        assert path == str(folder / name)
    assert not huggingface_hub.scan_cache_dir(user.cache).warnings
    mirror.faults.clear()  # what was found must not pass for a whole listing
    assert contents(user.fetch()) == MODEL


def test_uses_what_huggingface_hub_fetched_from_it(mirror, user, theirs):
    for name in USUAL:
        huggingface_hub.hf_hub_download(REPO, name, **theirs)
    mirror.push(FILES | {SHARD: b"retrained"})
    mirror.requests.clear()
    assert contents(user.fetch()) == USUAL | {SHARD: b"retrained"}
    assert downloads(mirror) == [SHARD]


def test_revisions(mirror, user):
    commit = mirror.push(CONFIG | {"model.safetensors": b"1"}, ref="refs/pr/1")
    for revision in (commit, "refs/pr/1"):
        for offline in (0, 1):
            folder = user.fetch(model=f"{REPO}@{revision}", HF_HUB_OFFLINE=offline)
            assert (folder.name, contents(folder)) == (commit, mirror.commits[commit])
    assert "no branch, tag or commit 'v9'" in user.error(model=f"{REPO}@v9")
    mirror.fault("/v9/", status(404))
    assert "no such repository with the revision 'v9'" in user.error(model=f"{REPO}@v9")
    mirror.refs["f" * 40] = commit
    assert f"serves that of the commit {commit}" in user.error(model=f"{REPO}@{'f' * 40}")


def test_a_mirror_that_knows_only_the_branch(mirror, user):
    mirror.fault(f"/resolve/{mirror.refs['main']}/", status(404))
    assert contents(user.fetch("description", "everything")) == USUAL


def test_fetches_the_code_that_the_configs_name(mirror, user):
    classes = {"AutoModel": "net.Net", "AutoConfig": "../outside.Config", "Other": "absent.A"}
    files = {
        "config.json": json.dumps({"auto_map": classes}).encode(),
        "tokenizer_config.json": b'{"auto_map": {"AutoTokenizer": ["words.Slow", null]}}',
        "net.py": b"import torch\nfrom .layers import Layer\n",
        "layers.py": b"if x:\n    from .net import Net\n",
        "words.py": b"",
        "model.safetensors": b"1",
    }
    mirror.push(files | {"unused.py": b"1"})
    assert contents(user.fetch()) == files
    assert not mirror.asked("outside")


def test_takes_the_names_from_the_description_of_the_revision(hub, user):
    about = {"sha": hub.refs["main"], "siblings": [{"rfilename": name} for name in FILES]}
    hub.fault("/revision/", lambda h: h.reply(200, json.dumps(about).encode()))
    hub.fault("/tree/", status(404))
    assert contents(user.fetch()) == MODEL


@pytest.mark.parametrize("redirects", [True, False])
@pytest.mark.parametrize(
    "edit",
    [
        lambda headers: headers | {"ETag": 'W/"../same"', "X-Linked-Etag": '"../same"'},
        without("ETag", "X-Linked-Etag"),
        without("Content-Length", "X-Linked-Size"),
    ],
    ids=["tags that are no hashes", "no tags", "no sizes"],
)
def test_headers_that_say_less(mirror, user, edit, redirects):
    mirror.edit_headers, mirror.redirects = edit, redirects
    assert contents(user.fetch()) == USUAL
    mirror.requests.clear()
    assert user.fetch() == user.fetch(HF_HUB_OFFLINE=1)
    assert not downloads(mirror)


def test_a_tag_may_be_the_sha1_of_the_contents(mirror, user):
    headers = {"X-Repo-Commit": mirror.refs["main"], "ETag": hashlib.sha1(FILES[SHARD]).hexdigest()}
    mirror.fault(SHARD, lambda h: h.send_file(FILES[SHARD], headers))
    assert contents(user.fetch()) == USUAL


@pytest.mark.parametrize("name", [SHARD, "README.md"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [(lambda data: data[::-1], "its hash is not"), (lambda data: data[:5], "it has 5 bytes")],
)
def test_a_download_is_checked_against_the_headers(mirror, user, name, damage, message):
    def answer(handler):
        if handler.command == "HEAD":
            return mirror.serve_file(handler, mirror.refs["main"], name)
        handler.reply(200, damage(FILES[name]))

    mirror.fault(name, answer)
    assert f"{name}: the download is damaged: {message}" in user.error()
    assert not user.blob(name).exists()


def test_an_optional_file_may_be_absent_but_not_out_of_reach(mirror, user):
    for code in (200, 403, 404):
        mirror.fault("/vocab.json", status(code), times=1)
        assert contents(user.fetch("description", HF_HOME=code)) == DESCRIPTION
    mirror.fault("/chat_template.jinja", status(503, Retry_After=0))
    assert "HTTP 503" in user.error()


def test_what_is_not_there(mirror, user):
    assert "the hub shows no such repository (HTTP 401" in user.error(model="acme/typo")
    mirror.fault("/acme/typo/", status(404))
    assert "the hub shows no such repository (HTTP 404" in user.error(model="acme/typo")
    mirror.gate = "right"
    assert "the repository is gated" in user.error()
    mirror.gate = None
    mirror.edit_headers = without("X-Repo-Commit")
    assert "has no commit in the header X-Repo-Commit" in user.error()
    mirror.edit_headers = without()
    assert not user.cache.exists()
    for files, message in [
        ({"model.safetensors": b"1"}, "the repository has no config.json"),
        (CONFIG | {"pytorch_model.bin": b"1"}, "but neither model.safetensors nor"),
        (CONFIG | {INDEX: index_of(SHARD)}, f"names {SHARD}, which the hub does not serve"),
    ]:
        mirror.push(files)
        assert message in user.error("description")


def test_fetches_the_description_of_a_quantisation(mirror, user):
    files = CONFIG | {"hf_quant_config.json": b'{"quantization": {}}'}
    mirror.push(files | {"model.safetensors": b"1"})
    assert contents(user.fetch("description")) == files
