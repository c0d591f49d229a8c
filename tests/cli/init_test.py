"""`winnow init`, from the build tree and from an installation."""

import json
import resource
import shutil
import subprocess

import pytest
from support.cli import refused, winnow
from support.paths import BUILD, POCKET
from support.plugins import cmake

pytestmark = pytest.mark.usefixtures("own_processes")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def moved_prefix(tmp_path):
    cmake("--install", BUILD, "--prefix", tmp_path / "installed")
    return (tmp_path / "installed").rename(tmp_path / "moved")


def test_it_runs_as_it_is_wherever_it_is_moved(tmp_path):
    assert "Wrote a/b/experiment.yaml" in winnow("init", "a/b", cwd=tmp_path).stdout
    folder = (tmp_path / "a/b").rename(tmp_path / "elsewhere")
    assert contents(folder / "models/pocket-moe") == contents(POCKET)
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    winnow("run", "experiment.yaml", cwd=folder)
    results = json.loads((folder / "runs/experiment/results.json").read_text())
    assert {"reap-25", "hc-smoe-25"} <= {variant["name"] for variant in results["variants"]}
    assert (folder / "runs/experiment/report.html").stat().st_size > 0


def test_the_keys_in_its_comments_are_known(tmp_path):
    winnow("init", ".", cwd=tmp_path)
    config = tmp_path / "experiment.yaml"
    text = config.read_text()
    for key in ("save", "text", "choices"):
        assert f"# {key}:" in text
        text = text.replace(f"# {key}:", f"{key}:")
    config.write_text(text)
    (tmp_path / "held-out.jsonl").write_text('{"text": "import os"}')
    (tmp_path / "arc.jsonl").write_text('{"question": "1?", "choices": ["a", "b"], "answer": 0}')
    assert "reap-25" in winnow("run", config, "--dry-run", cwd=tmp_path).stdout


def test_it_overwrites_nothing(tmp_path):
    (tmp_path / "experiment.yaml").write_text("mine")
    assert "not empty (it holds experiment.yaml)" in refused("init", tmp_path)
    assert "is not a folder" in refused("init", tmp_path / "experiment.yaml")
    assert contents(tmp_path) == {"experiment.yaml": b"mine"}


def test_a_failure_leaves_nothing(tmp_path):
    done = subprocess.run(
        [BUILD / "winnow", "init", tmp_path / "new" / "first"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
    )
    assert done.returncode == 2
    assert "first/models/pocket-moe/model-0000" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_installation_uses_its_own_files(moved_prefix, tmp_path):
    link = tmp_path / "winnow"
    link.symlink_to(moved_prefix / "bin/winnow")
    prompts = moved_prefix / "share/winnow/experiments/configs/data/prompts.jsonl"
    prompts.write_text("installed")
    prompts.chmod(0o444)
    subprocess.run([link, "init", tmp_path / "first"], check=True)
    copy = tmp_path / "first/data/prompts.jsonl"
    assert copy.read_text() == "installed"
    assert copy.stat().st_mode & 0o200

    shutil.rmtree(moved_prefix / "share")
    done = subprocess.run([link, "init", tmp_path / "second"], capture_output=True, text=True)
    assert done.returncode == 2
    assert f"{moved_prefix}/share/winnow: is missing" in done.stderr
    assert not (tmp_path / "second").exists()
