"""How scripts/gpu-check orders, limits and resumes its parts, with shell commands for parts."""

import importlib
import os
import signal
from pathlib import Path

import pytest
from support.paths import ROOT


class Check:
    """Runs the script on parts that write their names to a file, and then run a command."""

    def __init__(self, folder, monkeypatch):
        monkeypatch.syspath_prepend(ROOT / "scripts")
        monkeypatch.setattr(os, "environ", dict(os.environ))
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        self.main = importlib.import_module("gpu_check.main")
        self.parts = importlib.import_module("gpu_check.parts")
        self.commands = importlib.import_module("gpu_check.commands")
        self.folder, self.given = folder, []
        monkeypatch.setattr(self.main, "PARTS", self.given)

    def add(self, name, script="true", minutes=1, builds=False):
        command = ["sh", "-c", f"cd {self.folder}; echo {name} >>ran; {script}"]
        steps = [self.parts.Step("step", command)]
        self.given.append(self.parts.Part(name, minutes, "", lambda *_: steps, builds))

    def __call__(self, *flags):
        """The exit status, and the parts that ran."""
        (self.folder / "ran").write_text("")
        status = self.main.main(["--rehearse", "--build", str(self.folder), *flags])
        self.summary = (self.folder / "gpu-rehearsal" / "summary.txt").read_text()
        return status, (self.folder / "ran").read_text().split()


@pytest.fixture
def check(tmp_path, monkeypatch):
    return Check(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("echo 'a.cc:1: error: oh'; seq 99; exit 4", "a.cc:1: error: oh"),
        ("kill -SEGV $$", "was ended by signal 11"),
        ("echo score failed its check", "a tuned kernel fell back"),
        ("exec no-such-program", "ended with status 127"),
    ],
)
def test_it_goes_on_past_a_failure_and_keeps_it(check, script, fault):
    check.add("build", builds=True)
    check.add("first", script)
    check.add("second")
    assert check() == (1, ["build", "first", "second"])
    assert check("--resume") == (1, ["build"])
    assert check("second") == (0, ["build", "second"])
    assert fault in check.summary and "first        FAILED" in check.summary


def test_a_failed_build_stops_it(check):
    check.add("build", "false", builds=True)
    check.add("first")
    assert check() == (1, ["build"])


def test_each_call_takes_the_parts_that_fit_and_at_least_one(check):
    for name, minutes in [("long", 9), ("longer", 9), ("short", 1)]:
        check.add(name, minutes=minutes)
    assert check("--minutes", "5", "--resume") == (3, ["long", "short"])
    assert check("--minutes", "5", "--resume") == (0, ["longer"])


def test_a_part_that_hangs_is_ended_with_its_children(check, tmp_path):
    check.add("hangs", "sleep 600 & echo $! >child; wait", minutes=0.02)
    check.add("next")
    assert check("--minutes", "5") == (1, ["hangs", "next"])
    assert "ran out of time" in check.summary
    status = Path("/proc", (tmp_path / "child").read_text().strip(), "status")
    assert not status.exists() or "(sleeping)" not in status.read_text()


@pytest.mark.parametrize("builds", [False, True])
def test_a_part_that_the_end_of_a_call_cuts_short_runs_in_the_next(check, builds):
    check.add("cut", "test -e begun || { touch begun; sleep 600; }", builds=builds)
    check.add("next")
    assert check("--minutes", "0.02", "--resume") == (3, ["cut"])
    assert check("--minutes", "5", "--resume") == (0, ["cut", "next"])


@pytest.mark.parametrize(
    ("cases", "fault"),
    [
        ("<testcase name='a'/>", None),
        ("", "ran no test"),
        ("<testcase/><testcase name='b'><skipped/></testcase>", "skipped 1 of 2 tests, such as b"),
    ],
)
def test_a_skip_or_no_test_at_all_is_a_failure(check, tmp_path, cases, fault):
    (tmp_path / "report.xml").write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    assert check.commands.not_all_ran(tmp_path / "report.xml", False, "") == fault


def test_it_finds_the_file_of_every_collected_gpu_test(check, request):
    on_gpu = {item.path for item in request.session.items if item.get_closest_marker("gpu")}
    found = {ROOT / file for file in check.commands.files_with_gpu_tests()}
    assert on_gpu | {ROOT / "tests" / "oracle_test.py"} <= found
