"""ResolveModel(): names, the choice of files, the environment, and the shared cache."""

import json
import os
import shutil

import huggingface_hub
import pytest
from huggingface_hub.utils import WeakFileLock
from support.hub_user import (
    DESCRIPTION,
    FILES,
    INDEX,
    MODEL,
    OTHER_SHARD,
    SHARD,
    OnMessage,
    contents,
    hub_fixture,  # noqa: F401
    index_of,
    theirs_fixture,  # noqa: F401
    user_fixture,  # noqa: F401
)
from support.mock_hub import REPO

CONFIG = {"config.json": b"{}"}


def test_a_folder_wins_over_a_name(hub, user):
    (user.home / REPO).mkdir(parents=True)
    assert str(user.fetch()) == REPO
    assert not hub.requests


@pytest.mark.parametrize(
    "model",
    ["./a", "./a/b", "../a", "/absent/b", "~/a", "a", "a/b/c", "a/b/", "a b/c", "a--b/c", "a/é"]
    + ["a/b@", "a/b@../../c", "a/b@/c"],
)
def test_a_mistyped_path_makes_no_request(hub, user, model):
    assert f"{model}: there is no such folder" in user.error(model=model)
    assert not hub.requests


def test_a_file_or_nothing_is_not_a_model(hub, user):
    (user.home / "out").mkdir()
    (user.home / "out/model.safetensors").touch()
    assert "out/model.safetensors: is a file" in user.error(model="out/model.safetensors")
    assert "empty" in user.error(model="")
    assert not hub.requests


def test_fetches_the_description_and_then_only_the_weights(hub, user):
    assert contents(user.fetch("description")) == DESCRIPTION
    hub.requests.clear()
    assert contents(user.fetch("description", "everything", "everything")) == MODEL
    asked = sorted(r.path.rpartition("/")[2] for r in hub.requests if r.server == "hub")
    assert asked == ["main", SHARD, OTHER_SHARD]
    assert "downloading 400 kB of acme/tiny-moe" in user.errors


def test_a_name_keeps_its_commit_when_the_branch_moves(hub, user):
    commits = []

    def move_the_branch(message):  # the first is that the description is being downloaded
        if not commits:
            commits.append(hub.push(FILES | {"config.json": b"newer"}))

    first = user.fetch("description", "everything", said=OnMessage(move_the_branch))
    [newer] = commits
    assert first.name != newer and contents(first) == MODEL
    hub.requests.clear()
    assert user.fetch().name == newer
    assert [r.path.rpartition("/")[2] for r in hub.asked("/resolve/")] == ["config.json"]


@pytest.mark.parametrize(
    ("wanted", "unwanted"),
    [
        ({"model.safetensors": b"1"}, {INDEX: index_of(SHARD), SHARD: b"2"}),
        ({"compact.safetensors": b"1"}, {"winnow/plan.safetensors": b"2"}),
        ({"compact.safetensors.index.json": index_of(SHARD), SHARD: b"1"}, {OTHER_SHARD: b"2"}),
    ],
)
def test_fetches_the_weights_that_a_loader_would_open(hub, user, wanted, unwanted):
    hub.push(CONFIG | wanted | unwanted)
    assert contents(user.fetch()) == CONFIG | wanted


def test_skips_large_data_with_the_ending_of_a_side_file(hub, user):
    hub.push(FILES | {"train.json": b"[]"})
    hub.edit_entry = lambda e: e | {"size": 10**9} if e["path"] == "train.json" else e
    assert contents(user.fetch()) == MODEL


def test_revisions(hub, user):
    commit = hub.push(FILES | {"config.json": b"proposed"}, ref="refs/pr/1")
    assert user.fetch(model=f"{REPO}@refs/pr/1").name == commit
    assert (user.folder / "refs/refs/pr/1").read_text() == commit
    hub.requests.clear()
    assert user.fetch(model=f"{REPO}@{commit}").name == commit
    assert not hub.requests
    assert [path.name for path in (user.folder / "refs").iterdir()] == ["refs"]
    for unknown in ("v9", "f" * 40):
        assert f"no branch, tag or commit '{unknown}'" in user.error(model=f"{REPO}@{unknown}")


def test_an_unknown_repository_leaves_nothing_in_the_cache(user):
    message = user.error(model="models/typo")
    assert "models/typo: there is no such folder, and the hub shows no such repository" in message
    assert not user.cache.exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (CONFIG | {"pytorch_model.bin": b"1"}, "no safetensors weights"),
        ({"model.safetensors": b"1"}, "no config.json"),
        (CONFIG | {INDEX: index_of(SHARD)}, f"names {SHARD}, which the repository lacks"),
        (CONFIG | {INDEX: index_of("a.bin"), "a.bin": b"1"}, '"a.bin" is not a safetensors file'),
        (CONFIG | {INDEX: index_of(3)}, "the file of 't0' is not a string"),
        (CONFIG | {INDEX: b"[]"}, "'weight_map' must be an object"),
        (CONFIG | {INDEX: b"{"}, f"{INDEX}: not valid JSON"),
        (CONFIG | {INDEX: index_of("../a.safetensors")}, '"../a.safetensors" could lead outside'),
        (FILES | {"../a.json": b"1"}, '"../a.json" could lead outside'),
        (FILES | {"/a.json": b"1"}, '"/a.json" could lead outside'),
        (FILES | {"additional_chat_templates/../../a.jinja": b"1"}, "could lead outside"),
    ],
)
def test_a_bad_repository_is_refused_before_any_weights(hub, user, files, message):
    hub.push(files)
    assert message in user.error("description")
    assert not hub.asked("/lfs/")
    hub.push(FILES)
    assert contents(user.fetch()) == MODEL


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"oid": "../../a"}, '"../../a" is not a hash'),
        ({"lfs": {"oid": "../../a"}}, '"../../a" is not a hash'),
        ({"lfs": {"oid": "*" * 64}}, "the repository is gated"),
        ({"size": -1}, "its size is -1"),
        ({"size": "1"}, "does not answer like a Hugging Face hub: 'size' must be an integer"),
    ],
)
def test_a_bad_listing_is_not_used_or_kept(hub, user, change, message):
    hub.edit_entry = lambda entry: entry | change
    assert message in user.error()
    assert not user.cache.exists()


def test_a_commit_must_be_a_hash(hub, user):
    hub.fault("/revision/", lambda h: h.reply(200, b'{"sha": "../a"}'))
    assert '"../a" is not a commit' in user.error()


def test_refuses_a_download_that_would_not_fit(hub, user):
    hub.edit_entry = lambda e: e | {"size": 10**18} if e["path"] == SHARD else e
    assert "the download needs 1000000 TB" in user.error()


@pytest.mark.parametrize(
    ("variables", "cache"),
    [
        ({"HF_HOME": ""}, ".cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "x"}, "x/huggingface/hub"),
        ({"XDG_CACHE_HOME": "x", "HF_HOME": "~/h"}, "h/hub"),
        ({"HF_HOME": "h", "HUGGINGFACE_HUB_CACHE": "old"}, "old"),
        ({"HUGGINGFACE_HUB_CACHE": "old", "HF_HUB_CACHE": "new/"}, "new"),
        ({"HF_HUB_CACHE": "$HOME/${A}b/$UNSET/${A/$", "A": "$A"}, "$Ab/$UNSET/${A/$"),
    ],
)
def test_where_the_cache_is(user, variables, cache):
    folder = user.fetch("description", **variables)
    assert folder.parents[2] == user.home / cache
    assert contents(folder) == DESCRIPTION


def test_settings(hub, user):
    assert user.fetch(HF_ENDPOINT=hub.url + "/", HF_HUB_ETAG_TIMEOUT=1_500_000_000).is_dir()
    assert "HF_HUB_ETAG_TIMEOUT: 'soon'" in user.error(HF_HUB_ETAG_TIMEOUT="soon")
    bare = hub.url.removeprefix("http://")
    assert f"HF_ENDPOINT: '{bare}' is not an http" in user.error(HF_ENDPOINT=bare)
    (user.home / "file").touch()
    assert "cannot make this folder of the cache" in user.error(HF_HOME="file")


def test_offline_needs_what_it_is_asked_for(hub, user):
    assert "HF_HUB_OFFLINE is set" in user.error("description", HF_HUB_OFFLINE=1)
    assert not hub.requests
    folder = user.fetch("description", HF_HUB_OFFLINE=0)
    assert user.fetch("description", HF_HUB_OFFLINE="true") == folder
    assert user.error(HF_HUB_OFFLINE=1).endswith(f"lacks {SHARD}, {OTHER_SHARD}")
    user.fetch()
    hub.requests.clear()
    assert user.fetch(HF_HUB_OFFLINE=1) == folder
    assert user.errors == ""
    user.blob("README.md").unlink()
    assert user.fetch("description", "everything", HF_HUB_OFFLINE=1) == folder
    assert user.errors.count("the cached copy lacks README.md") == 1
    user.blob("chat_template.jinja").unlink()
    assert user.error(HF_HUB_OFFLINE=1).endswith("lacks chat_template.jinja")
    assert not hub.requests


def test_offline_needs_a_tiktoken_model_unless_there_is_a_tokenizer_json(hub, user):
    files = MODEL | {"tiktoken.model": b"IQ== 0"}
    hub.push(files)
    folder = user.fetch("description")
    (folder / "tiktoken.model").resolve(strict=True).unlink()
    assert user.fetch("description", HF_HUB_OFFLINE=1) == folder

    del files["tokenizer.json"]
    hub.push(files)
    (user.fetch("description") / "tiktoken.model").resolve(strict=True).unlink()
    assert user.error("description", HF_HUB_OFFLINE=1).endswith("lacks tiktoken.model")


def test_an_unfinished_update_leaves_the_whole_model_in_use(hub, user):
    old = user.fetch()
    hub.push(FILES | {SHARD: b"retrained"})
    new = user.fetch("description")
    assert user.fetch(HF_HUB_OFFLINE=1) == old != new
    assert user.fetch() == user.fetch(HF_HUB_OFFLINE=1) == new


def test_mends_a_damaged_cache(user):
    folder = user.fetch()
    user.blob(SHARD).write_bytes(b"cut short")
    user.blob("config.json").unlink()
    (folder / "README.md").unlink()
    (user.folder / "refs/main").write_text("../nonsense")
    (user.folder / f"trees/{folder.name}.json").write_text("{")
    assert contents(user.fetch()) == contents(user.fetch(HF_HUB_OFFLINE=1)) == MODEL


def test_writes_the_cache_that_huggingface_hub_would(user, theirs):
    def describe(cache):
        def read(path):
            if path.is_symlink():
                return os.readlink(path)
            return json.loads(path.read_text()) if path.suffix == ".json" else path.read_bytes()

        paths = (path for path in cache.rglob("*") if path.is_file())
        return {p.relative_to(cache): read(p) for p in paths if p.name != "CACHEDIR.TAG"}

    patterns = [name.replace("?", "[?]") for name in MODEL]
    huggingface_hub.snapshot_download(REPO, allow_patterns=patterns, **theirs)
    expected = describe(user.cache)
    shutil.rmtree(user.cache)
    user.fetch()
    assert describe(user.cache) == expected


def test_huggingface_hub_reads_our_cache(hub, user, theirs):
    folder = user.fetch()
    hub.requests.clear()
    for name in MODEL:
        path = huggingface_hub.hf_hub_download(REPO, name, local_files_only=True, **theirs)
        assert path == str(folder / name)
    scan = huggingface_hub.scan_cache_dir(user.cache)
    [repository] = scan.repos
    assert not scan.warnings
    assert repository.refs["main"].snapshot_path == folder
    assert huggingface_hub.snapshot_download(REPO, **theirs) == str(folder)
    assert contents(folder) == FILES
    assert not hub.asked(SHARD) and not hub.asked("/tree/")


def test_reads_a_snapshot_of_huggingface_hub(hub, user, theirs):
    folder = huggingface_hub.snapshot_download(REPO, **theirs)
    hub.requests.clear()
    assert str(user.fetch()) == str(user.fetch(HF_HUB_OFFLINE=1)) == folder
    assert len(hub.requests) == 1


def test_reads_a_cache_filled_file_by_file_as_transformers_does(hub, user, theirs):
    for name in ("config.json", INDEX, SHARD):
        huggingface_hub.hf_hub_download(REPO, name, **theirs)
    assert user.error(HF_HUB_OFFLINE=1).endswith(f"lacks {OTHER_SHARD}")
    path = huggingface_hub.hf_hub_download(REPO, OTHER_SHARD, **theirs)
    assert str(user.fetch(HF_HUB_OFFLINE=1) / OTHER_SHARD) == path
    hub.requests.clear()
    assert contents(user.fetch()) == MODEL
    assert not hub.asked(SHARD)


def test_waits_for_the_lock_of_huggingface_hub(hub, user):
    user.fetch("description")
    lock = user.cache / ".locks" / user.folder.name / f"{user.blob(SHARD).name}.lock"
    with WeakFileLock(lock):
        process = user.start()
        assert f"waiting for another download of {SHARD}\n" in iter(process.stderr.readline, "")
        user.blob(SHARD).write_bytes(FILES[SHARD])
    user.finish(process)
    assert contents(user.fetch(HF_HUB_OFFLINE=1)) == MODEL
    assert not hub.asked(SHARD)
