"""Data sets by name, from a mock hub that holds their own files and the Parquet copy."""

import contextlib
import resource
import shutil
import subprocess
import sys

import huggingface_hub
import pytest
from support.mock_hub import REPO, MockHub
from support.rows import RowReader, as_parquet, ids_of, zstd

BRANCH = "refs/convert/parquet"
OFFLINE = {"HF_HUB_OFFLINE": "1"}
NAMES = [
    *("en/train/0000", "en/train/0001", "en/test/0000", "de/dev/0000", "de/test/0000"),
    *("big/partial-train/0000", "many/train-part0/0000", "many/train-part1/0000"),
]


def files_of(*names):
    """Each holds its own name, twice."""
    return {f"{name}.parquet": as_parquet([{"text": name}] * 2) for name in names}


def rows_of(*names):
    return ids_of(name for name in names for _ in range(2))


@pytest.fixture
def hub():
    hub = MockHub(kind="datasets")
    hub.push({"data.csv": b"text\na\n"})
    hub.push(files_of(*NAMES) | {".gitattributes": b""}, BRANCH)
    yield hub
    hub.close()


@pytest.fixture
def ask(hub, tmp_path):
    """As a new command would. Gives the rows, or the error."""

    def run(name=REPO, variables=None, said=None, **request):
        environment = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_ENDPOINT": hub.url}
        environment |= {"HOME": str(tmp_path)} | (variables or {})
        reader = RowReader(environment=environment, cwd=tmp_path, said=said)
        answer = reader.ask(name, **request)
        return answer.get("error") or answer["items"]

    return run


def blobs(tmp_path):
    return [path for path in tmp_path.glob("cache/*/blobs/*") if path.suffix != ".incomplete"]


def test_subsets_and_splits(hub, ask, capfd):
    assert ask(subset="en") == rows_of("en/train/0000", "en/train/0001")
    assert "the split 'train' of the subset 'en'" in capfd.readouterr().err
    assert not hub.asked("test/0000")
    assert ask(subset="en", split="test") == rows_of("en/test/0000")
    assert ask(subset="many") == rows_of("many/train-part0/0000", "many/train-part1/0000")
    assert ask(subset="big", split="train") == rows_of("big/partial-train/0000")
    assert "converted only the start" in capfd.readouterr().err
    assert "--subset, or with 'subset' in a config: big, de, en, many" in ask()
    assert "--split, or with 'split' in a config: dev, test" in ask(subset="de")
    assert "unknown split 'tset'; did you mean 'test'" in ask(subset="en", split="tset")


def test_a_name_follows_the_branch_unless_it_gives_a_commit(hub, ask):
    old = hub.refs[BRANCH]
    assert ask(subset="en", split="test") == rows_of("en/test/0000")
    hub.push(files_of("default/test/0000", "other/train/0000"), BRANCH)
    assert ask() == rows_of("default/test/0000")
    assert ask(f"{REPO}@{old}", subset="de", split="dev") == rows_of("de/dev/0000")


def test_the_first_rows_download_only_their_files(hub, ask):
    assert ask(subset="en", first=2) == rows_of("en/train/0000")
    assert not hub.asked("0001")
    assert ask(subset="en", first=4) == rows_of("en/train/0000", "en/train/0001")


def test_the_cache_serves_offline_and_when_the_hub_fails(hub, ask, capfd):
    assert "lacks this data set" in ask(variables=OFFLINE)
    rows = ask(subset="en")
    hub.requests.clear()
    assert ask(subset="en", variables=OFFLINE) == rows
    assert "lacks en/test/0000.parquet" in ask(subset="en", split="test", variables=OFFLINE)
    assert not hub.requests
    hub.fault("/", lambda handler: handler.reply(503))
    assert ask(subset="en") == rows == rows_of("en/train/0000", "en/train/0001")
    assert "using the cached copy" in capfd.readouterr().err


def test_huggingface_hub_reads_our_cache(ask, tmp_path):
    ask(subset="de", split="dev")
    name = "de/dev/0000.parquet"
    found = huggingface_hub.try_to_load_from_cache(
        REPO, name, tmp_path / "cache", BRANCH, "dataset"
    )
    with open(found, "rb") as file:
        assert file.read() == files_of("de/dev/0000")[name]


def test_what_is_not_there(hub, ask):
    assert "cannot read" in ask("data/train.jsonl") and not hub.requests
    assert "no such file or folder, and the hub shows no such" in ask("acme/other")
    assert "has no branch, tag or commit 'v2'" in ask(f"{REPO}@v2")
    assert "pin one of main" in ask(f"{REPO}@{'0' * 40}")
    hub.gate = "secret"
    assert "gated" in ask(subset="en")
    assert len(ask(subset="en", variables={"HF_TOKEN": "secret"})) == 4


CARD = b"""---
configs:
- {config_name: en, default: true, data_dir: english}
- {config_name: fr, data_files: [{split: dev, path: 'french/*'}]}
- {config_name: packed, data_files: all.jsonl.xz}
---
"""
OWN = {
    "README.md": CARD,
    "english/train-0.csv": b"text\na\n",
    "english/train-1.csv": b"text\nb\n",
    "english/test.csv": b"text\nc\n",
    "french/all.jsonl.zst": zstd(b'{"text": "d"}'),
    "all.jsonl.xz": b"",
}


def test_a_revision_of_main_stands_for_the_own_files(hub, ask):
    commit = hub.push(OWN)
    hub.refs["v1"] = commit
    assert ask(f"{REPO}@main", first=1) == ids_of("a")
    assert not hub.asked("train-1") and not hub.asked("test.csv")
    hub.push({"new.jsonl": b'{"text": "e"}', "dataset_infos.json": b"{}", ".old/a.jsonl": b"{}"})
    assert ask(f"{REPO}@main") == ids_of("e")
    assert ask(f"{REPO}@{commit}") == ids_of("ab")
    assert ask(f"{REPO}@v1", subset="fr") == ids_of("d")
    assert "a .xz file cannot be read" in ask(f"{REPO}@v1", subset="packed")
    assert not hub.asked(".xz") and not hub.asked("parquet")
    hub.requests.clear()
    assert ask(f"{REPO}@{commit}") == ask(f"{REPO}@v1", variables=OFFLINE) == ids_of("ab")
    assert "lacks english/test.csv" in ask(f"{REPO}@v1", split="test", variables=OFFLINE)
    assert "lacks the revision 'v2'" in ask(f"{REPO}@v2", variables=OFFLINE)
    assert not hub.requests


def test_without_a_parquet_copy_the_own_files_are_read(hub, ask, capfd):
    hub.push(OWN)
    assert ask(subset="fr") == ids_of("d")  # the copy lacks only that subset
    del hub.refs[BRANCH]
    assert ask(split="test") == ask(split="test", variables=OFFLINE) == ids_of("c")
    assert "unknown subset 'de'" in ask(subset="de")
    hub.fault("/", lambda handler: handler.reply(503))
    assert ask(split="test") == ids_of("c")
    assert "using the cached copy" in capfd.readouterr().err


def test_the_defaults_are_those_of_main_whatever_the_copy_lacks(hub, ask):
    hub.push(OWN)
    hub.push(files_of("fr/train/0000"), BRANCH)
    assert ask() == ask(f"{REPO}@main")
    hub.push({"train.csv": b"text\na\n", "test.csv": b"text\nb\n"})
    hub.push(files_of("default/test/0000"), BRANCH)
    assert ask() == ids_of("a")


def test_a_mirror_need_not_say_why_it_lacks_the_copy(hub, ask):
    hub.fault("parquet", lambda handler: handler.reply(404))
    assert ask() == ids_of("a")


def test_own_files_that_are_named_like_the_copy(hub, ask):
    card = b"---\nconfigs: [{config_name: all, data_files: '*/*/*'}]\n---\n"
    commit = hub.push(files_of("a/x/0000", "b/y/0000") | {"README.md": card})
    assert ask(f"{REPO}@{commit}") == rows_of("a/x/0000", "b/y/0000")


def test_a_cached_commit_outlasts_the_hubs(hub, ask):
    commit = hub.refs[BRANCH]
    rows = ask(f"{REPO}@{commit}", subset="many")
    del hub.commits[commit]
    assert ask(f"{REPO}@{commit}", subset="many") == rows
    assert rows == rows_of("many/train-part0/0000", "many/train-part1/0000")


def test_what_huggingface_hub_downloaded_serves_offline(hub, ask, tmp_path):
    hub.push(OWN)
    # In a process of its own, since huggingface_hub reads its settings once.
    download = f"snapshot_download('{REPO}', repo_type='dataset')"
    command = [
        sys.executable,
        "-c",
        f"from huggingface_hub import snapshot_download; print({download})",
    ]
    environment = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_ENDPOINT": hub.url}
    environment |= {"HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    snapshot = subprocess.check_output(command, env=environment, text=True).strip()
    assert ask(variables=OFFLINE) == ask(snapshot) == ids_of("ab")
    shutil.rmtree(next(tmp_path.glob("cache/*/trees")))  # which older releases do not write
    assert f"name the folder {snapshot}" in ask(variables=OFFLINE)


@pytest.mark.parametrize("name", ["../../escaped", "/en/train/0000", "en/../0000"])
def test_a_file_name_cannot_lead_outside(hub, ask, tmp_path, name):
    hub.push(files_of(name), BRANCH)
    assert "could lead outside" in ask()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("damage", "message"),
    [(lambda data: data[::-1], "its hash"), (lambda data: data[:9], "9 bytes")],
)
def test_a_damaged_download_is_never_read(hub, ask, tmp_path, damage, message):
    [(name, contents)] = files_of("en/test/0000").items()
    hub.fault(name, lambda handler: handler.reply(200, damage(contents)))
    assert message in ask(subset="en", split="test")
    assert not blobs(tmp_path)


@contextlib.contextmanager
def files_of_at_most(size):
    """Python ignores the signal of a file that is too large, so a write then fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_write_that_fails_leaves_no_blob_and_is_resumed(hub, ask, tmp_path):
    texts = [str(number) for number in range(999)]
    hub.push({"default/train/0000.parquet": as_parquet([{"text": t} for t in texts])}, BRANCH)
    with open(tmp_path / "not-a-folder", "w"):
        unwritable = {"HF_HUB_CACHE": str(tmp_path / "not-a-folder" / "cache")}
    assert "cannot make this folder of the cache" in ask(variables=unwritable)
    with files_of_at_most(1000):
        assert ".incomplete: cannot write: File too large" in ask(said=[])
    assert not blobs(tmp_path)
    assert ask() == ids_of(texts)
    assert hub.requests[-1].range == "bytes=1000-"
