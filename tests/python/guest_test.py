"""The module within someone else's process: it stops, resumes, reports, and leaves no trace."""

import os
import signal
import subprocess
import sys
import threading
import warnings

import pytest
import torch
import winnow_moe as winnow
from support.hub_user import hub_fixture, user_fixture  # noqa: F401
from support.in_process import EXACT, surroundings
from support.mock_hub import REPO
from support.paths import ORACLE, POCKET

LONG = {"max_new_tokens": 500, "ignore_stop": True}


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell starts a job in the background with that signal ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def host_state():
    return {
        "threads": (torch.get_num_threads(), threading.active_count()),
        "modes": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        "arithmetic": (torch.get_default_dtype(), torch.get_float32_matmul_precision()),
        "autocast": torch.is_autocast_enabled("cpu"),
        "random": torch.get_rng_state().tolist(),
        "environment": subprocess.check_output("env"),  # os.environ would miss a setenv() of C's
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "folder": os.getcwd(),
    }


def test_the_hosts_settings_neither_apply_nor_change(rows):
    def work():
        model = winnow.load(POCKET, threads=1, memory="64GiB", kernels="plain", device="cpu")
        variant = winnow.compress(model, "hc-smoe", ratio=0.25, data=rows[:4])
        refitted = winnow.refit(variant, rows[:4], epochs=1, sampled=0)
        return winnow.score(refitted, rows[:2], reference=model).summary

    expected = work()
    try:
        torch.set_default_dtype(torch.bfloat16)
        torch.set_float32_matmul_precision("medium")
        with torch.inference_mode(), torch.autocast("cpu"):
            before = host_state()
            assert work() == expected
            assert host_state() == before
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")


class Interrupter(winnow._progress.Reporter):
    """Another thread sends Ctrl-C once the work has shown progress. That needs the GIL released."""

    def __init__(self, model):
        self.notes, self.shown = [], threading.Event()
        self.model = winnow.Model(
            model.name, model._opened, winnow._options.Caller(reporter=self), model._options
        )
        threading.Thread(target=self.interrupt, daemon=True).start()

    def interrupt(self):
        self.shown.wait()
        os.kill(os.getpid(), signal.SIGINT)

    def note(self, text):
        self.notes.append(text)

    def begin(self, label, total, done):
        return self if label == "generating" else None

    def show(self, done):
        self.shown.set()

    def close(self, finished):
        self.finished = finished


def test_ctrl_c_stops_the_work_and_the_same_call_resumes_it(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_SAVE_SECONDS", "0.05")
    model = winnow.load(POCKET, scratch=tmp_path, **EXACT)
    interrupter = Interrupter(model)
    with pytest.raises(KeyboardInterrupt):
        winnow.generate(interrupter.model, ["def", "class"], **LONG)
    assert not interrupter.finished

    resumed = winnow.generate(interrupter.model, ["def", "class"], **LONG)
    assert "generating: resuming with 2 sequences under way" in interrupter.notes
    assert list(resumed) == list(winnow.generate(model, ["def", "class"], **LONG))
    assert os.listdir(tmp_path / "winnow-scratch") == []


def test_a_signal_whose_handler_returns_stops_nothing(model):
    handled = []
    signal.signal(signal.SIGINT, lambda *_: handled.append(True))
    [row] = winnow.generate(Interrupter(model).model, ["def"], **LONG)
    assert handled and len(row["completion_ids"]) == 500


@pytest.mark.parametrize("stalls", ["/revision/", "/resolve/"])
def test_ctrl_c_ends_a_download_that_stalls(hub, user, stalls):
    """If it did not, this would wait for the timeouts, and then find the files."""

    def stall(handler):
        os.kill(os.getpid(), signal.SIGINT)
        hub.closed.wait()

    hub.fault(stalls, stall, times=1)
    with surroundings(user.environment, only_these=True), pytest.raises(KeyboardInterrupt):
        winnow.Tokenizer(REPO)
    assert len([one for one in hub.asked("") if one.path == hub.asked(stalls)[0].path]) == 1


def test_threads_take_turns(model, rows):
    found = []
    threads = [
        threading.Thread(target=lambda: found.append(winnow.score(model, rows).summary))
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [winnow.score(model, rows).summary] * 3


def test_progress_and_warnings_go_through_python(capsys, rows):
    with pytest.warns(winnow.WinnowWarning, match="`no_prompt` changes nothing") as caught:
        winnow.score(winnow.load(POCKET), rows, no_prompt=True)
    assert caught[0].filename == __file__
    printed = capsys.readouterr()
    assert "scoring: 100%" in printed.err and printed.out == ""

    quiet = winnow.load(POCKET, quiet=True)
    with warnings.catch_warnings(), pytest.raises(winnow.WinnowWarning):
        warnings.simplefilter("error")
        winnow.score(quiet, rows, no_prompt=True)
    winnow.score(quiet, rows)
    assert capsys.readouterr() == ("", "")


def test_old_work_is_removed_from_the_scratch_folder_alone(tmp_path, rows):
    old = [tmp_path / ".winnow-a.resume", tmp_path / "winnow-scratch" / ".winnow-a.resume"]
    recent = tmp_path / "winnow-scratch" / ".winnow-b.resume"
    for folder in [*old, recent]:
        folder.mkdir(parents=True)
    for folder in old:
        os.utime(folder, (0, 0))
    winnow.score(winnow.load(POCKET, scratch=tmp_path, **EXACT), rows[:1])
    assert [folder.exists() for folder in [*old, recent]] == [True, False, True]


def test_the_program_dies_of_a_signal_and_leaves_no_part_of_its_output(tmp_path):
    words = ["generate", POCKET, "--prompts", ORACLE / "prompts.jsonl", "--out", tmp_path / "out"]
    command = [
        sys.executable,
        "-m",
        "winnow_moe",
        *words,
        "--max-new-tokens",
        "400",
        "--batch",
        "1",
    ]
    with subprocess.Popen([*command, "--ignore-stop"], stderr=subprocess.PIPE) as process:
        while not any(tmp_path.iterdir()):  # its lock
            assert process.poll() is None, process.stderr.read()
        process.terminate()
        assert process.wait() == -signal.SIGTERM and b"Traceback" not in process.stderr.read()
    assert os.listdir(tmp_path) == []


def test_python_may_end_while_a_daemon_thread_is_at_work():
    code = f"""
import threading, time, winnow_moe as winnow
def work(model=winnow.load({str(POCKET)!r})):
    while True:
        winnow.generate(model, ["def"], max_new_tokens=20)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


def test_a_model_outlasts_a_change_of_folder_but_not_of_its_weights(pocket_copy, monkeypatch):
    monkeypatch.chdir(pocket_copy.parent)
    model = winnow.load(pocket_copy.name, **EXACT)
    monkeypatch.chdir(pocket_copy)
    assert winnow.score(model, ["def f"]).summary["tokens"] > 0
    config = {"model": model, "evaluate": {"text": [{"text": "def f"}]}}
    assert str(pocket_copy) in winnow.dry_run(config, out=pocket_copy.parent / "out")
    os.truncate(next(pocket_copy.glob("*.safetensors")), 100)
    with pytest.raises(winnow.InputError, match="has changed since the model was loaded"):
        winnow.score(model, ["def f"])


def test_all_that_is_public_has_a_docstring():
    for owner in (winnow, winnow.ops):
        for name in owner.__all__:
            value = getattr(owner, name)
            members = vars(value).items() if isinstance(value, type) else ()
            methods = [one for key, one in members if key[0] != "_" and not hasattr(dict, key)]
            documented = [value, *(m for m in methods if callable(m) or isinstance(m, property))]
            assert all(one.__doc__ for one in documented), name
